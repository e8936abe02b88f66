"""Lets a query finish before a consumer in the same process goes on.

Otherwise the two threads hand the interpreter's lock back and forth at each kernel and each row that is read.
"""

import threading
from collections.abc import Iterable, Iterator
from typing import TypeVar

Step = TypeVar("Step")

LONGEST_WAIT_SECONDS = 0.002  # at each step, so that a flood of queries cannot stop the consumer


class RightOfWay:
    def __init__(self) -> None:
        self.held = threading.Lock()  # while a query is answered

    def giving_way(self, steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            if self.held.locked() and self.held.acquire(timeout=LONGEST_WAIT_SECONDS):
                self.held.release()
            yield step
