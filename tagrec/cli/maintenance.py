"""Commands that work on the store itself: in the data folder, or on Redis."""

import json
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from tagrec.cli import options
from tagrec.cli.options import RANKING, STORE, client_for, settings_of, with_settings
from tagrec.cli.terminal import print_table, progress, tell, tracked
from tagrec.domain.errors import InvalidError

if TYPE_CHECKING:
    from tagrec.engine.tables import State
    from tagrec.settings import Settings
    from tagrec.store.store import Store


@with_settings(*STORE)
def export(
    context: Context, user: Annotated[str | None, Option(help="Only this user's posts.")] = None
) -> None:
    """Write all current posts, private ones too, as event lines, oldest first."""
    from tagrec.readers.tally import counted
    from tagrec.service.export import export

    written = 0
    with stored_state(settings_of(context)) as state:
        for line in tracked("Exporting", export(state, user), None):
            sys.stdout.buffer.write(line + b"\n")
            written += 1
    tell(f"Exported {counted(written, 'post')}.")


@with_settings(*STORE)
def rejected(context: Context, as_json: options.Json = False) -> None:
    """List the events that were set aside, in the log's order, each with its reason."""
    from tagrec.state.cells import PUBLIC
    from tagrec.state.windows import partition_and_offset

    with stored_state(settings_of(context)) as state:
        found = [
            {"partition": partition, "offset": offset, "reason": reason}
            for order, reason in sorted(state.rejected.scan(PUBLIC))
            for partition, offset in [partition_and_offset(order)]
        ]
    if as_json:
        print(json.dumps(found))
    elif found:
        rows = ([str(cell) for cell in event.values()] for event in found)
        print_table(("partition", "offset", "reason"), rows, left=(2,))
    else:
        tell("No event was set aside.")


@with_settings(*STORE, "kafka", "batch", *RANKING)
def rebuild(context: Context) -> None:
    """Empty the store and build it again from the log. This is how to change its windows or its learners."""
    from tagrec.cli.startup import run_rebuild

    settings = settings_of(context)
    if not settings.kafka:
        _require(settings, "log.sqlite", "TAGREC_KAFKA and TAGREC_REDIS")
    run_rebuild(settings)


@with_settings("url", "api_key", "redis", "name")
def train(context: Context) -> None:
    """Train the item model now: in the running service, or here if Redis is set and no URL is."""
    settings = settings_of(context)
    with progress("Training", None):
        if settings.redis and not settings.url:
            from tagrec.service.items.training import train_in_store

            with opened_store(settings) as store:
                train_in_store(settings, store)
        else:
            with client_for(settings) as client:
                client.train()
    tell("The new item model is in use.")


@contextmanager
def stored_state(settings: "Settings") -> Iterator["State"]:
    """The state without the log, which may be down or gone."""
    from tagrec.engine.tables import State
    from tagrec.state.stored_cells import StoredCells

    with opened_store(settings) as store:
        yield State(settings, StoredCells(store))


@contextmanager
def opened_store(settings: "Settings") -> Iterator["Store"]:
    from tagrec.service.migration import migrate
    from tagrec.store import open_store

    if not settings.redis:
        _require(settings, "store.sqlite", "TAGREC_REDIS")
    with closing(open_store(settings)) as store:
        migrate(settings, store)
        store.read([])  # refuses an unknown format
        yield store


def _require(settings: "Settings", file: str, variables: str) -> None:
    if not settings.data.is_dir() or not settings.data_file(file).exists():
        raise InvalidError(
            f"{settings.data} holds no {settings.name}.{file}: give --data, or set {variables}"
        )
