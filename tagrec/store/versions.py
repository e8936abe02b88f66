"""A version is `FORMAT:NUMBER:RANDOM`. In the head's stamp, a writer's claim may follow it."""

import secrets

from tagrec.domain.errors import IncompatibleError, UnavailableError
from tagrec.state.stored_cells import Version
from tagrec.store.base import Stamp

FORMAT, FIRST_FORMAT = b"3", b"1"
CLEARING = b"clearing"
CLAIMED = b"|"


class ClearingError(UnavailableError):
    """A rebuild is emptying the store, or was killed while it did."""


class FirstFormatError(IncompatibleError):
    """The store is not migrated yet."""

    def __init__(self, version: Version) -> None:
        super().__init__("the store has the format of tagrec 0.1: start tagrec again, and it will upgrade it")
        self.version = version


def after(version: Version) -> Version:
    """Not just counted: a store that lost its last second must not reach the same version again."""
    return b"%b:%d:%b" % (FORMAT, number_of(version) + 1, secrets.token_urlsafe(9).encode())


def number_of(stamp: Stamp) -> int:
    """How many commits led to it."""
    return int(stamp.split(b":")[1]) if stamp.startswith(FORMAT + b":") else 0


def unclaimed(stamp: Stamp) -> Version:
    return stamp.partition(CLAIMED)[0]


def version_in(stamp: Stamp) -> Version:
    """Refuses a store that cannot be read."""
    if (version := unclaimed(stamp)) == CLEARING:
        raise ClearingError("the store is being cleared; if that was cut short, run `tagrec rebuild` again")
    if version and (found := version.partition(b":")[0]) != FORMAT:
        if found == FIRST_FORMAT:
            raise FirstFormatError(version)
        raise IncompatibleError(
            f"the store has format {found.decode(errors='replace')[:20]!r}, and this tagrec reads format "
            f"{FORMAT.decode()}: upgrade tagrec, or run `tagrec rebuild` to make it again from the log"
        )
    return version
