"""Windows that drop nothing: every earlier post, each with all the tags that its resource had before it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from tagrec.evidence.context import Context
from tagrec.kernels import ids
from tagrec.state import windows
from tagrec.state.windows import COUNT, FIRST, Window


class _Growing:
    """A window that is packed only when read. Packing it for each post would take quadratic time."""

    def __init__(self) -> None:
        self._packed = windows.EMPTY
        self._newer: list[Window] = []

    def add(self, single: Window) -> None:
        self._newer.append(single)

    def window(self) -> Window:
        if self._newer:
            count = self._packed[COUNT] + len(self._newer)
            parts = (part[FIRST:] for part in (*reversed(self._newer), self._packed))
            self._packed, self._newer = np.concatenate([[count], *parts]), []
        return self._packed


class Archive:
    """Takes posts oldest first."""

    def __init__(self) -> None:
        self._users = defaultdict[int, _Growing](_Growing)
        self._resources = defaultdict[int, _Growing](_Growing)
        self._everyone = _Growing()
        self._orders = defaultdict[tuple[int, int], list[int]](list)

    def add(self, time: int, order: int, user: int, resource: int, tags: Sequence[int]) -> None:
        snapshot, _ = windows.counts(self._resources[resource].window())
        entry = windows.single(time, order, tags, snapshot.tolist())
        self._users[user].add(entry)
        self._resources[resource].add(entry)
        self._everyone.add(windows.single(time, order, tags))
        self._orders[user, resource].append(order)

    def context(self, user: int, resource: int, time: int) -> Context:
        resource_window, everyone_window = self._resources[resource].window(), self._everyone.window()
        return Context(
            user=user,
            resource=resource,
            time=time,
            windows={
                "user": self._users[user].window(),
                "resource": resource_window,
                "everyone": everyone_window,
            },
            window_size=int(everyone_window[COUNT]),
            snapshot=windows.counts(resource_window)[0],
            own_orders=ids(sorted(self._orders.get((user, resource), ()))),
        )


def newest(context: Context, size: int) -> Context:
    """The context with only the newest posts of the user and of the resource. The snapshot stays whole."""
    cut = {kind: windows.union(context.windows[kind], windows.EMPTY, size) for kind in ("user", "resource")}
    return replace(context, windows={**context.windows, **cut}, window_size=size)
