"""The event log: an ordered, durable sequence of opaque records in one or more partitions."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

Offsets = dict[int, int]  # for each partition, the offset of the next record

# What to do when the log has lost events that the store has. A rebuild would lose them too.
MOVE_ON = "`tagrec export` the posts, and publish them under another TAGREC_NAME"


class Message(NamedTuple):
    key: bytes  # the user, so that a user's events stay in order
    value: bytes


class Record(NamedTuple):
    partition: int
    offset: int
    timestamp_ms: int
    value: bytes | None  # None is a Kafka tombstone


class Batch(NamedTuple):
    records: list[Record]
    offsets: Offsets  # where to go on, for each partition that moved; may move without records


class Reader(Protocol):
    """One member of the group of consumers. It belongs to one thread."""

    def poll(self, offsets: Mapping[int, int], limit: int, timeout: float) -> Batch:
        """Up to `limit` records of this member's partitions, from exactly `offsets` on (0 where absent).

        The store owns the offsets, so a caller may go back or skip ahead between any two calls. Returns as
        soon as there are records, or a little later if they trickle in, or empty after `timeout` seconds.
        Raises IncompatibleError when the log no longer holds, or never held, the record at an offset.
        """

    def partitions(self) -> Collection[int]:
        """This member's, as of the last poll."""

    def acknowledge(self, offsets: Mapping[int, int]) -> None:
        """Tell outside lag tools how far the store has come. Never blocks and never fails."""

    def close(self) -> None: ...


class Log(Protocol):
    """Safe to share between threads. Any method raises UnavailableError promptly while the log is down."""

    def identity(self) -> str:
        """Differs for a log that was deleted and made again."""

    def append(self, messages: Sequence[Message], awaited: bool = False) -> Offsets:
        """Return once all are durable, with the offsets just past them. `awaited` asks readers to hurry.

        Raises InvalidError for a message that is too large. After any error, some may be in the log.
        """

    def check(self) -> None:
        """Raise UnavailableError if the log is down, or is known to refuse writes. Writes nothing."""

    def starts(self) -> Offsets:
        """Above 0 where the oldest records have been dropped."""

    def ends(self) -> Offsets:
        """Past every record, even those that readers get only once an open transaction ends."""

    def reader(self) -> Reader: ...

    def close(self) -> None: ...


@runtime_checkable
class Erasable(Protocol):
    """A log of one partition that can take records out of its files."""

    def erase(self, markers: Mapping[int, bytes]) -> None:
        """Replace the values at these offsets, and remove all earlier records with their keys."""

    def drop(self, offsets: Sequence[int]) -> None:
        """Remove these records."""

    def scrub(self) -> None:
        """Leave no byte of what was erased or dropped in the files, even before a crash. Else do nothing."""
