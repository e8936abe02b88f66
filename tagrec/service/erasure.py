"""Takes forgotten users out of the embedded files, once the store has forgotten them."""

from collections.abc import Iterator
from contextlib import contextmanager

from tagrec.domain.events import Event
from tagrec.engine.erased import Erased
from tagrec.engine.tables import State
from tagrec.log.base import Erasable
from tagrec.state.cells import ONLY
from tagrec.store.store import Store


class Erasure:
    def __init__(self, log: Erasable, store: Store, state: State) -> None:
        self._log, self._store, self._state = log, store, state
        self._kept_out: list[int] = []
        self.is_rewriting = False  # which takes as long as the files are large, and gives no sign of life

    def note_forgotten(self, user: int, offset: int) -> None:
        """It is committed with the forget, so a crash cannot come between the two."""
        self._state.unerased.edit(ONLY)[user] = offset, Erased.of(self._state, user).encode()

    def note_kept_out(self, event: Event, offset: int) -> None:
        """What a forget keeps out of an import leaves the log too."""
        if event.receipt:
            self._kept_out.append(offset)

    def before_commit(self, *, caught_up: bool) -> None:
        """All that one import had kept out shares one rewrite."""
        kept_out, self._kept_out = self._kept_out, []
        self._log.drop(kept_out)
        if caught_up and not self._state.due_erasures():
            with self._rewriting():
                self._log.scrub()

    def abandon_batch(self) -> None:
        self._kept_out.clear()

    def carry_out(self) -> bool:
        """Whether there was work, which is then to be committed. Doing it twice is harmless."""
        if not (users := self._state.due_erasures()):
            return False
        markers = dict(map(self._state.unerased.edit(ONLY).pop, users))
        with self._rewriting():
            self._store.scrub()  # which also makes sure that a power cut cannot lose the forget
            self._log.erase(markers)
            self._log.scrub()
        return True

    @contextmanager
    def _rewriting(self) -> Iterator[None]:
        self.is_rewriting = True
        try:
            yield
        finally:
            self.is_rewriting = False
