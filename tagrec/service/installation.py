"""A log and a store, opened together, with what the API and the commands ask of the two."""

import time
from collections.abc import Collection
from contextlib import ExitStack, closing
from itertools import starmap
from typing import Self

from tagrec.domain.answers import Receipt
from tagrec.domain.errors import IncompatibleError, InvalidError, UnavailableError
from tagrec.engine.shape import Shape
from tagrec.engine.tables import State, distance
from tagrec.log import open_log
from tagrec.log.base import MOVE_ON, Offsets
from tagrec.metrics.answers import NO_QUERIES, Live, Metrics, Timings
from tagrec.metrics.scoreboard import summary
from tagrec.metrics.timeline import Point
from tagrec.models import refuse_plugins
from tagrec.service.feed import Feed
from tagrec.service.migration import migrate
from tagrec.service.right_of_way import RightOfWay
from tagrec.settings import Settings
from tagrec.state.cells import ONLY, PUBLIC
from tagrec.state.stored_cells import StoredCells
from tagrec.state.windows import log_order
from tagrec.store import open_store


class Service:
    """Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        if bool(settings.kafka) != bool(settings.redis):
            raise InvalidError("set both TAGREC_KAFKA and TAGREC_REDIS, or neither")
        refuse_plugins(settings.models)
        self.settings = settings
        self.right_of_way = RightOfWay()
        with ExitStack() as opened:
            self.store = opened.enter_context(closing(open_store(settings)))
            self.log = opened.enter_context(closing(open_log(settings)))
            migrate(settings, self.store)
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._opened.close()

    def state(self) -> State:
        """The state as it is now, for one thread to read."""
        return State(self.settings, StoredCells(self.store))

    def applied(self) -> int:
        return self.state().applied()

    def behind(self, target: Offsets) -> int:
        """How many records before `target` the store has yet to apply."""
        return self.state().behind(target)

    def awaited(self, target: Offsets, users: Collection[int]) -> tuple[int, int]:
        """Like `behind`, but others' long edits do not count. With the consumers' progress."""
        state = self.state()
        return state.behind(target, users), state.progress()

    def receipt(self, receipt: int) -> Receipt:
        return self.state().receipt(receipt, self.log.ends())

    def importers(self, collection: int) -> list[str]:
        return self.state().importer_names(collection)

    def models(self, state: State) -> tuple[str, ...]:
        """Those that this process reports on. It serves the first."""
        return state.shape.read(ONLY).shown_by(self.settings)

    def shape(self, *, consuming: bool) -> Shape:
        """What this process would go by. Refuses settings that do not fit the store."""
        return self._shape(self.state(), consuming)

    def take_over(self) -> None:
        """Record a starting consumer's models, and in a new store its sizes too."""
        while True:
            state = State(self.settings, cells := StoredCells(self.store))
            if (shape := self._shape(state, consuming=True)) == state.shape.read(ONLY):
                return
            state.shape.put(ONLY, shape)
            if self.store.commit(cells.version, cells.changes()):
                return

    def _shape(self, state: State, consuming: bool) -> Shape:
        recorded = state.shape.read(ONLY)
        if consuming:
            shape = recorded.taken_over_by(
                self.settings, has_history=bool(state.sums.read(ONLY).get("posts"))
            )
        else:
            shape = recorded.followed_by(self.settings)
        if refusal := shape.refusal(shape.shown_by(self.settings)[0]):
            raise IncompatibleError(refusal)
        return shape

    def clear_store(self) -> None:
        """Empty the store and give it this process's shape, unless the log could not fill it again."""
        if any(self.log.starts().values()):
            raise IncompatibleError(
                f"the log has dropped its oldest events, so a rebuild would lose them: {MOVE_ON}"
            )
        identity, applied, _ = self._before_rebuild()
        if identity not in ("", self.log.identity()) or distance(self.log.ends(), applied):
            raise IncompatibleError(
                f"the store holds posts from another log, which a rebuild would lose: {MOVE_ON}"
            )
        table = self.state().shape
        self.store.clear({(table.name, *ONLY): table.codec.encode(self.rebuilt_shape())})

    def rebuilt_shape(self) -> Shape:
        *_, shape = self._before_rebuild()
        return shape.rebuilt_by(self.settings)

    def _before_rebuild(self) -> tuple[str, Offsets, Shape]:
        """The store's log, its offsets and its shape."""
        try:
            state = self.state()
            return state.log_identity.read(ONLY), state.offsets.read(ONLY), state.shape.read(ONLY)
        except (IncompatibleError, UnavailableError):  # another format, or a clearing that was cut short
            return "", {}, Shape()

    def metrics(self, *, live: bool = False, demo: bool = False, latency: Timings = NO_QUERIES) -> Metrics:
        """`lag` is None while the log is down."""
        try:
            ends = self.log.ends()
        except UnavailableError:
            ends = None
        state = self.state()
        # Together, so that no lag means final sums.
        state.load(*state.progress_cells(), (state.sums, [ONLY]), (state.shape, [ONLY]))
        lag = None if ends is None else state.behind(ends)
        metrics = summary(state.sums.read(ONLY), self.models(state), lag)
        if live:
            metrics["live"] = self._live(state, demo, latency)
        return metrics

    def _live(self, state: State, demo: bool, latency: Timings) -> Live:
        feed = Feed(state)
        state.load((state.timeline, [ONLY]), (feed.table, [ONLY]), (state.latest_rejected, [ONLY]))
        models, shape = self.models(state), state.shape.read(ONLY)
        timeline, point = state.timeline.read(ONLY), Point.of(state.sums.read(ONLY), models, time.time())
        places = state.latest_rejected.read(ONLY)[::-1]
        reasons = state.rejected.read_many(PUBLIC, [*starmap(log_order, places)])
        return {
            "throughput": timeline.throughput(point),
            "history": timeline.chart(point),
            "withheld": [name for name in models if shape.models and shape.refusal(name)],
            "feed": list(feed.read()),
            "rejected": [
                {"partition": partition, "offset": offset, "reason": reason}
                for (partition, offset), reason in zip(places, reasons, strict=True)
            ],
            "demo": demo,
            "latency": latency,
        }
