"""Commands that send one event."""

from typing import Annotated

from typer import Argument, Context

from tagrec.cli.options import SENDING, settings_of, with_settings
from tagrec.cli.sending import destination, goes_to_kafka, send_all
from tagrec.cli.terminal import tell


@with_settings(SENDING)
def delete(context: Context, user: str, resource: str) -> None:
    """Remove USER's tags, title and text from RESOURCE."""
    _send(context, {"type": "delete", "user": user, "resource": resource})


@with_settings(SENDING)
def rename(
    context: Context,
    user: str,
    old: Annotated[str, Argument(metavar="FROM")],
    new: Annotated[str, Argument(metavar="TO")],
) -> None:
    """Rename a tag on all of USER's posts. Onto a tag that they have, it merges."""
    _send(context, {"type": "rename", "user": user, "from": old, "to": new})


@with_settings(SENDING)
def forget(context: Context, user: str) -> None:
    """Erase USER and all their posts, for good."""
    _send(context, {"type": "forget", "user": user})


def _send(context: Context, fields: dict[str, str]) -> None:
    from tagrec.events import event_from

    settings, event = settings_of(context), event_from(fields)
    with destination(settings, wait=True) as send:
        send_all([event], send)
    tell("Sent to Kafka. It takes effect when a consumer reads it." if goes_to_kafka(settings) else "Done.")
