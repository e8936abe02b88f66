"""The vectors of recent texts, which other threads can work out before they are needed."""

import os
from collections import OrderedDict
from concurrent.futures import Future, ThreadPoolExecutor

from tagrec.encoder import MOST_CHARACTERS, Encoder

KEPT = 1 << 13


class Encodings:
    """For one thread. Each engine has its own, so that no query waits behind a consumer's posts."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._threads = ThreadPoolExecutor(os.cpu_count(), "encoder")
        self._known = OrderedDict[str, bytes | Future[bytes]]()

    def start(self, text: str) -> Future[bytes] | None:
        """Returns what is left to wait for, if anything."""
        if not (text := text[:MOST_CHARACTERS]):
            return None
        found = self._known[text] if text in self._known else self._threads.submit(self._encoder.encode, text)
        self._keep(text, found)
        return found if isinstance(found, Future) and not found.done() else None

    def vector(self, text: str) -> bytes:
        """Empty for no text."""
        if not (text := text[:MOST_CHARACTERS]):
            return b""
        found = self._known.pop(text) if text in self._known else self._encoder.encode(text)
        self._keep(text, vector := found.result() if isinstance(found, Future) else found)
        return vector

    def _keep(self, text: str, found: bytes | Future[bytes]) -> None:
        self._known[text] = found
        self._known.move_to_end(text)
        if len(self._known) > KEPT:
            self._known.popitem(last=False)
