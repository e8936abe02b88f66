"""A log and a store, opened together, with what the API and the commands ask of the two."""

import time
from contextlib import ExitStack, closing
from typing import Any, Self

from tagrec.engine.feed import read_feed
from tagrec.engine.state import ONLY, State
from tagrec.errors import IncompatibleError, InvalidError, UnavailableError
from tagrec.evaluation.scoreboard import summary
from tagrec.evaluation.timeline import Point
from tagrec.log import open_log
from tagrec.log.base import MOVE_ON, Offsets
from tagrec.right_of_way import RightOfWay
from tagrec.settings import Settings
from tagrec.store import open_store


class Service:
    """Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        if bool(settings.kafka) != bool(settings.redis):
            raise InvalidError("set both TAGREC_KAFKA and TAGREC_REDIS, or neither")
        self.settings = settings
        self.right_of_way = RightOfWay()
        with ExitStack() as opened:
            self.store = opened.enter_context(closing(open_store(settings)))
            self.log = opened.enter_context(closing(open_log(settings)))
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._opened.close()

    def state(self) -> State:
        """The state as it is now, for one thread to read."""
        return State(self.settings, self.store)

    def applied(self) -> int:
        return self.state().applied()

    def behind(self, target: Offsets) -> int:
        """How many records before `target` the store has yet to apply."""
        return _distance(self.state().offsets[ONLY], target)

    def clear_store(self) -> None:
        """Empty the store, unless the log could not fill it again."""
        if any(self.log.starts().values()):
            raise IncompatibleError(
                f"the log has dropped its oldest events, so a rebuild would lose them: {MOVE_ON}"
            )
        try:
            state = self.state()
            identity, applied = state.log_identity[ONLY], state.offsets[ONLY]
        except (IncompatibleError, UnavailableError):  # another format, or a clearing that was cut short
            identity, applied = "", {}
        if identity not in ("", self.log.identity()) or _distance(self.log.ends(), applied):
            raise IncompatibleError(
                f"the store holds posts from another log, which a rebuild would lose: {MOVE_ON}"
            )
        self.store.clear()

    def metrics(self, *, live: bool = False) -> dict[str, Any]:
        """`lag` is None while the log is down."""
        try:
            ends = self.log.ends()
        except UnavailableError:
            ends = None
        state = self.state()
        state.load((state.offsets, [ONLY]), (state.sums, [ONLY]))  # together, so that no lag means final sums
        lag = None if ends is None else _distance(state.offsets[ONLY], ends)
        metrics = summary(state.sums[ONLY], self.settings.models, lag)
        return metrics | {"live": self._live(state)} if live else metrics

    def _live(self, state: State) -> dict[str, Any]:
        state.load((state.timeline, [ONLY]), (state.feed, [ONLY]), (state.latest_rejected, [ONLY]))
        timeline, point = state.timeline[ONLY], Point.of(state.sums[ONLY], self.settings.models, time.time())
        places = state.latest_rejected[ONLY][::-1]
        return {
            "throughput": timeline.throughput(point),
            "history": timeline.chart(point),
            "feed": list(read_feed(state)),
            "rejected": [
                {"partition": partition, "offset": offset, "reason": state.rejected[partition, offset]}
                for partition, offset in places
            ],
        }


def _distance(applied: Offsets, target: Offsets) -> int:
    return sum(max(0, offset - applied.get(partition, 0)) for partition, offset in target.items())
