"""When to train. Training has a process of its own, so that it stalls neither ingestion nor suggestions."""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from tempfile import TemporaryFile

import msgspec

from tagrec.catalogue.shelf import Label, read_label
from tagrec.errors import TagrecError, UnavailableError
from tagrec.service import Service
from tagrec.settings import Settings

logger = logging.getLogger(__name__)

GROWTH = 1.05  # so many times the events of the last training are worth another
OLD_SECONDS = 3600.0  # after which any change is
REST = 5  # times as long as the last training took


def train_apart(settings: Settings, stopping: Callable[[], bool]) -> None:
    """Train in a child process, and wait for it."""
    wanted = settings.model_dump(mode="json", include={"name", "data", "plsa_alpha", "plsa_topics"})
    wanted["redis"] = settings.redis.get_secret_value() if settings.redis else None
    command = [sys.executable, "-P", "-m", "tagrec.catalogue.training"]
    with (
        TemporaryFile() as errors,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stderr=errors, bufsize=0, start_new_session=True
        ) as child,
    ):
        assert child.stdin
        child.stdin.write(msgspec.json.encode(wanted) + b"\n")
        while child.poll() is None:
            if stopping():
                child.kill()
            time.sleep(0.05)
        if child.returncode:
            errors.seek(0)
            *_, cause = [
                f"exit status {child.returncode}",
                *errors.read().decode(errors="replace").splitlines(),
            ]
            raise UnavailableError(f"the item model was not trained: {cause}")


def keep_trained(service: Service, stop: threading.Event) -> None:
    while service.settings.train_every and not stop.wait(service.settings.train_every):
        try:
            importing = service.behind(service.log.ends()) > 10 * service.settings.batch
            if not importing and is_due(read_label(service.store), service.applied(), time.time()):
                train_apart(service.settings, stop.is_set)
        except TagrecError as error:
            if not stop.is_set():
                logger.warning("%s", error)


def is_due(label: Label, events: int, now: float) -> bool:
    if label.lease_ends > now or events == label.events or now < label.trained + REST * label.seconds:
        return False
    return events >= GROWTH * label.events or now >= label.trained + OLD_SECONDS
