"""Options that several commands share. Each defaults to its TAGREC_* variable."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

if TYPE_CHECKING:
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
