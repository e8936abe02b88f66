"""Options that several commands share. One that names a setting defaults to its TAGREC_* variable."""

from collections.abc import Callable, Sequence
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Context, Option, Typer
from typer.core import TyperCommand, TyperOption
from typer.main import get_command

from tagrec.domain.errors import InvalidError

if TYPE_CHECKING:
    from tagrec.client import Client
    from tagrec.readers import ReadOptions
    from tagrec.settings import Settings

Json = Annotated[bool, Option("--json", help="Print JSON.")]
Collection = Annotated[
    str | None,
    Option(metavar="NAME", help="The earlier import that this one follows.  [default: the file's name]"),
]
Revive = Annotated[bool, Option("--revive", help="Import rows that a later delete or forget would keep out.")]
Mirror = Annotated[bool, Option("--mirror", help="Delete the posts that --collection had, and has no more.")]

# Settings, by what they bear on.
RANKING = "models", "encoder", "window", "word_window", "snapshot", "blocked_tags", "allowed_tags"
ITEMS = "plsa_alpha", "plsa_topics"
CONSUMING = "batch", "train_every"
LISTENING = "host", "port", "api_key"
SERVERS = "name", "kafka", "redis", "partitions"
STORE = "data", "name", "redis"
SENDING = "url", "api_key", "kafka", "name"

Command = Callable[..., None]


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Gives a command an option for each of these settings, which it receives through `settings_of`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            command(**{name: value for name, value in given.items() if name not in names})

        vars(run)["settings"] = names
        return run

    return decorate


class SettingsCommand(TyperCommand):
    """Takes its options' types and help from `Settings`, but only once it is chosen: that import is slow."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if names := getattr(self.callback, "settings", ()):
            self.params += _options_for(names)
        return super().parse_args(ctx, args)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        from tagrec.settings import Settings

        for option in self.params:
            if isinstance(option, TyperOption) and option.name in Settings.model_fields:
                option.help = option.help or Settings.help(option.name)
        super().format_help(ctx, formatter)


def _options_for(names: Sequence[str]) -> list[Any]:
    from tagrec.settings import Settings

    def parameter(name: str) -> Parameter:
        kind = Settings.model_fields[name].annotation
        parsed = kind if kind in (int, float, Path) else str  # `Settings` reads lists and secrets from text
        return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=parsed)

    app = Typer(add_completion=False)
    app.command()(_taking(list(map(parameter, names)), lambda: None))
    return get_command(app).params


def _taking(parameters: list[Parameter], command: Command) -> Command:
    """Typer makes options only from a signature."""
    vars(command)["__signature__"] = Signature(parameters)
    command.__annotations__ = {one.name: one.annotation for one in parameters}
    return command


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
    public: Annotated[
        bool, Option("--public", help="Share the posts of a file that does not say which are private.")
    ] = False,
    folders: Annotated[bool, Option("--folders", help="Use the names of folders as tags.")] = False,
    column: Annotated[
        list[str] | None, Option(metavar="FIELD=HEADER", help="Where a table has a field. Repeats.")
    ] = None,
    dates: Annotated[Literal["dmy", "mdy"] | None, Option(help="How to read 03/04/2020.")] = None,
    encoding: Annotated[str | None, Option(help="If not UTF-8, UTF-16 or Windows-1252.")] = None,
) -> "ReadOptions":
    from tagrec.domain.events import Post, check
    from tagrec.readers import ReadOptions

    check(Post, {"user": user, "resource": "-"})
    if private and public:
        raise InvalidError("give --private or --public, not both")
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
    return ReadOptions(format, user, private, folders, columns, dates, encoding, public)


def reads_files(command: Command) -> Command:
    """Gives a command the options for reading files, which it receives together as `reading`."""
    own, shared = signature(command).parameters, signature(_reading_options).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        reading = _reading_options(**{name: given.pop(name) for name in shared})
        command(**given, reading=reading)

    return _taking([one for one in (*own.values(), *shared.values()) if one.name != "reading"], run)
