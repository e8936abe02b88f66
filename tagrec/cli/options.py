"""Options that several commands share. One that names a setting defaults to its TAGREC_* variable."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Context, Option

from tagrec.errors import InvalidError

if TYPE_CHECKING:
    from tagrec.client import Client
    from tagrec.readers import Options
    from tagrec.settings import Settings

Data = Annotated[Path | None, Option(help="Folder of the embedded log and store.  [default: tagrec-data]")]
Host = Annotated[str | None, Option(help="Address to listen on; any but loopback needs an API key.")]
Port = Annotated[int | None, Option(help="Port to listen on.  [default: 8700]")]
Models = Annotated[str | None, Option(help="Models to score, with commas between. The first is served.")]
Name = Annotated[str | None, Option(help="Names the topic, the group and the Redis keys.  [default: tagrec]")]
Kafka = Annotated[str | None, Option(help="Kafka's bootstrap servers, as HOST:PORT.")]
Redis = Annotated[str | None, Option(help="Redis's address, as redis://HOST:PORT/0.")]
Partitions = Annotated[int | None, Option(help="Partitions of a new topic.  [default: 1]")]
Batch = Annotated[int | None, Option(help="Most events in one commit.  [default: 1000]")]
Window = Annotated[int | None, Option(help="Posts in a window.  [default: 500]")]
ApiKey = Annotated[str | None, Option(help="The API key. TAGREC_API_KEY keeps it out of the process list.")]
Url = Annotated[str | None, Option(help="A running tagrec.  [default: http://127.0.0.1:8700]")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def settings_of(context: Context, **fixed: object) -> "Settings":
    """The settings, with those of the running command's options that name one."""
    from tagrec.settings import Settings

    given = {name: value for name, value in context.params.items() if name in Settings.model_fields}
    return Settings.load(**given | fixed)


def client_for(settings: "Settings") -> "Client":
    from tagrec.client import Client

    return Client(settings.url, settings.api_key.get_secret_value() if settings.api_key else None)


def _reading_options(
    format: Annotated[str | None, Option(help="The file's format, where it is not recognised.")] = None,
    user: Annotated[str, Option(help="Owns the rows that name nobody.")] = "me",
    private: Annotated[bool, Option("--private", help="Make every post private.")] = False,
    folders: Annotated[bool, Option("--folders", help="Use the names of folders as tags.")] = False,
    column: Annotated[
        list[str] | None, Option(metavar="FIELD=HEADER", help="Where a table has a field. Repeats.")
    ] = None,
    dates: Annotated[Literal["dmy", "mdy"] | None, Option(help="How to read 03/04/2020.")] = None,
    encoding: Annotated[str | None, Option(help="If not UTF-8, UTF-16 or Windows-1252.")] = None,
) -> "Options":
    from tagrec.events import Post, check
    from tagrec.readers import Options

    check(Post, {"user": user, "resource": "-"})
    columns = {}
    for choice in column or ():
        field, _, header = map(str.strip, choice.partition("="))
        if not (field and header):
            raise InvalidError(f"--column takes FIELD=HEADER, such as tags=Keywords, not {choice!r}")
        columns[field.lower()] = header
    try:
        b" ".decode(encoding or "utf-8", "replace")
    except (LookupError, UnicodeError):
        raise InvalidError(f"--encoding {encoding} is unknown; examples are cp1251 and shift_jis") from None
    return Options(format, user, private, folders, columns, dates, encoding)


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options for reading files, which it receives together as `reading`."""
    shared = inspect.signature(_reading_options).parameters
    own = [one for one in inspect.signature(command).parameters.values() if one.name != "reading"]
    parameters = [*own, *shared.values()]

    @wraps(command)
    def with_options(**given: Any) -> None:
        reading = _reading_options(**{name: given.pop(name) for name in shared})
        command(reading=reading, **given)

    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {one.name: one.annotation for one in parameters}
    return with_options
