"""Composes the API, the consumer and a source of posts into each long-running command."""

import gc
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

from filelock import FileLock, Timeout
from msgspec.structs import replace

from tagrec.api import create_app, create_health_app
from tagrec.cli.destination import send_all
from tagrec.cli.file_import import tell_outcomes
from tagrec.cli.import_record import destination_in, import_new_files
from tagrec.cli.process import Process, address, listen
from tagrec.cli.terminal import progress, tell
from tagrec.domain.errors import InvalidError, UnavailableError
from tagrec.domain.events import event_from
from tagrec.domain.hosts import is_loopback
from tagrec.engine.shape import Shape
from tagrec.evaluation.replay import replay
from tagrec.generator import generate_posts
from tagrec.readers import ReadOptions
from tagrec.readers.imports import Import
from tagrec.service.consumer import Consumer
from tagrec.service.installation import Service
from tagrec.service.items.schedule import keep_trained
from tagrec.settings import Settings
from tagrec.state.cells import ONLY

DEMO_HEAD_START = 300
WARM_UP_POSTS = 60


def run_serve(settings: Settings, files: Sequence[Path], reading: ReadOptions, job: Import) -> None:
    def catch_up(stop: threading.Event) -> None:
        _show_catching_up(service, stop)
        if sent and not stop.is_set():
            tell_outcomes(sent, destination_in(service), url)

    with _listen_safely(settings) as listener, _sole_use(settings), Service(settings) as service:
        service.shape(consuming=True)  # refuses its settings before anything is published
        sent, url = import_new_files(service, files, reading, job), address(listener)
        with _serving(service, listener) as process:
            process.start(catch_up)


def run_demo(settings: Settings, rate: float) -> None:
    posts = (event_from(post | {"time": None}) for post in generate_posts(None, users=60))

    def stream(stop: threading.Event) -> None:
        send_all(takewhile(lambda _: not stop.is_set(), posts), service.log.append, rate)

    with _listen_safely(settings) as listener, Service(settings) as service:
        send_all(islice(posts, DEMO_HEAD_START), service.log.append)
        with _serving(service, listener, demo=True) as process:
            process.start(stream)
            tell("The posts are generated, so these scores say nothing of accuracy on real ones.")
            tell(f'Try: tagrec suggest ada --title "Getting started with Python" --url {address(listener)}')


def run_api(settings: Settings) -> None:
    with _listen_safely(settings) as listener, Service(settings) as service:
        _prepare(service, consuming=False)
        with Process() as process:
            process.serve(create_app(service, stopping=process.stopping), listener)
            tell(f"tagrec is serving, with its dashboard at {address(listener)}")


def run_consumer(settings: Settings) -> None:
    wants_port = "port" in settings.model_fields_set
    with listen(settings) if wants_port else nullcontext() as listener, Service(settings) as service:
        _prepare(service, consuming=True)
        consumer = Consumer(service)
        with Process() as process:
            process.start(consumer.run)
            process.start(partial(keep_trained, service))
            process.start(partial(_show_catching_up, service))
            if listener:
                process.serve(create_health_app(consumer.problem), listener)
            tell(f"tagrec is consuming {settings.topic}")


def run_rebuild(settings: Settings) -> None:
    def finish(stop: threading.Event) -> None:
        _show_catching_up(service, stop)
        stop.set()

    with _sole_use(settings), Service(settings) as service:
        _warm_up(service.rebuilt_shape().applied_to(settings))
        service.clear_store()
        with Process() as process:
            process.start(Consumer(service).run)
            process.start(finish)


@contextmanager
def _serving(service: Service, listener: socket.socket, *, demo: bool = False) -> Iterator[Process]:
    _prepare(service, consuming=True)
    consumer = Consumer(service)
    with Process() as process:
        process.start(consumer.run)
        process.start(partial(keep_trained, service))
        head_start = service.log.ends() if demo else {}
        while service.behind(head_start) and not process.stopping():
            time.sleep(0.02)
        process.serve(create_app(service, consumer.problem, stopping=process.stopping, demo=demo), listener)
        tell(f"tagrec is serving, with its dashboard at {address(listener)}")
        yield process


def _listen_safely(settings: Settings) -> socket.socket:
    if not settings.api_key and not is_loopback(settings.host):
        raise InvalidError(f"listening on {settings.host} would let anyone in: set TAGREC_API_KEY first")
    return listen(settings)


@contextmanager
def _sole_use(settings: Settings) -> Iterator[None]:
    if settings.kafka:
        yield
        return
    try:
        held = FileLock(settings.data_file("lock"), mode=0o600).acquire(blocking=False)
    except Timeout:
        raise InvalidError(f"another tagrec is using {settings.data}: stop it, or give --data") from None
    with held:
        yield


def _prepare(service: Service, *, consuming: bool) -> None:
    """Warm up the models that this process will run, and say where they differ from those it was given."""
    shape = service.shape(consuming=consuming)
    shown = shape.shown_by(service.settings)
    served = [name for name in shown if name in shape.models or not shape.refusal(name)]
    _warm_up(
        replace(shape, models=tuple(dict.fromkeys((*served, *shape.models)))).applied_to(service.settings)
    )
    if consuming and "models" not in service.settings.model_fields_set and "semantic" not in shape.models:
        _tell_of_semantic(service, shape)
    for name in shown:
        if refusal := shape.refusal(name):
            tell(f"Not served: {refusal}.")
        elif name not in shape.models:
            tell(f"The consumers do not score {name}. To add it, start one with these --models.")
    if consuming and (kept := [name for name in shape.models if name not in shown]):
        rebuild = f"tagrec rebuild --models {','.join(shown)}"
        tell(f"Still learning, so as to miss no post: {', '.join(kept)}. `{rebuild}` would end that.")


def _tell_of_semantic(service: Service, shape: Shape) -> None:
    """Only a store that has served before, as a new one has just said why it does without."""
    if service.state().shape.read(ONLY).models:
        rebuild = f"tagrec rebuild --models {','.join(('semantic', *shape.models))}"
        tell(f"This store keeps its models. For semantic, which is better, stop and run `{rebuild}`.")


def _warm_up(settings: Settings) -> None:
    """Compile or load every kernel now, so that no request waits for one."""
    notice = threading.Timer(3, tell, ["Compiling the models. Once that is cached, starts are quicker."])
    notice.start()
    try:
        replay(settings, map(event_from, generate_posts(WARM_UP_POSTS, users=3)))
    finally:
        notice.cancel()
    gc.collect()
    gc.freeze()  # numba's many objects would make each full collection a long pause


def _show_catching_up(service: Service, stop: threading.Event) -> None:
    ends, total = None, 0
    with ExitStack() as shown:
        while not stop.is_set():
            with suppress(UnavailableError):  # the consumer reports it
                ends = ends or service.log.ends()
                if not (behind := service.behind(ends)):
                    break
                if not total:
                    advance = shown.enter_context(progress("Learning", total := behind))
                advance(total - behind)
            stop.wait(0.2)
    if total and not stop.is_set():
        tell(f"Caught up with {total:,} events.")
