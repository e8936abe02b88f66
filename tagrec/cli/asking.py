"""Commands that ask a running service."""

from typing import Annotated

from typer import Argument, Option

from tagrec.cli.options import ApiKey, Json, Url
from tagrec.cli.terminal import print_table, tell


def suggest(
    user: str,
    resource: Annotated[str, Argument()] = "",
    title: Annotated[str | None, Option(help="The resource's title.")] = None,
    k: Annotated[int, Option("-k", "--k", help="How many tags.")] = 5,
    model: Annotated[str | None, Option(help="Another model than the one served by default.")] = None,
    json: Json = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Ask a running service which tags USER would give RESOURCE."""
    import msgspec

    from tagrec.client import Client

    with Client(url, api_key) as client:
        answer = client.suggest(user, resource, title=title, k=k, model=model)
    if json:
        print(msgspec.json.encode(answer).decode())
        return
    if not answer.known_user:
        tell(f"{user} has no posts yet.")
    if answer.tags:
        print_table(("tag", answer.model), ((one.tag, f"{one.score:.3f}") for one in answer.tags))
    else:
        tell(f"{answer.model} has nothing to suggest.")
