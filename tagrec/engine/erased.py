"""What stands in the embedded log for all of a user's events up to a `forget` that was carried out."""

import re
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from tagrec.engine.history import History
from tagrec.engine.tables import State, importer
from tagrec.state.cells import PUBLIC
from tagrec.state.first_format import unmarked_removal
from tagrec.state.ledger import Kind, Pair, Profile, Step

RECORD = re.compile(rb"erased (-?\d+) (-?\d+)(?: (.+))?", re.S)


class Remains(msgspec.Struct, array_like=True):
    """The user's ledger just after it: times and hashes, and the posts that were dated later."""

    profile: Profile
    renames: tuple[Step, ...] = ()
    ids: dict[int, int] = {}
    pairs: dict[int, Pair] = {}


class Erased(NamedTuple):
    user: int
    remains: Remains

    @classmethod
    def of(cls, state: State, user: int) -> "Erased":
        """Just after the forget."""
        pairs = {
            resource: pair for resource, pair in sorted(state.ledger.owned_by(user).items()) if pair.steps
        }
        profile = replace(state.profiles.read((PUBLIC, user)), queue=None)
        return cls(user, Remains(profile, state.renames_of(user), state.ids.read((PUBLIC, user)), pairs))

    def encode(self) -> bytes:
        forget = self.remains.profile.forgotten
        return b"erased %d %d %b" % (
            self.user,
            forget.changed if forget else 0,
            msgspec.msgpack.encode(self.remains),
        )

    @classmethod
    def decode(cls, encoded: bytes | None) -> "Erased | None":
        if not (found := RECORD.fullmatch(encoded or b"")):
            return None
        if found[3] is None:  # log format 1, whose forget spared nothing
            return cls(
                int(found[1]), Remains(Profile(forgotten=unmarked_removal(Kind.FORGET, int(found[2]))))
            )
        return cls(int(found[1]), msgspec.msgpack.decode(found[3], type=Remains))

    def restore(self, state: State, history: History) -> None:
        """Into a store that is being built from the log, which has none of the user's events before this."""
        key, remains = (PUBLIC, self.user), self.remains
        for resource, pair in remains.pairs.items():
            history.revise(self.user, resource, pair)
        counted = state.profiles.read(key)
        kept = {name: getattr(counted, name) for name in ("posts", "private_posts", "queue")}
        state.profiles.put(key, replace(remains.profile, **kept))
        state.renames.put(key, remains.renames)
        state.ids.put(key, dict(remains.ids))
        for collection in remains.profile.collections:
            state.importers.put(importer(collection, self.user), True)
