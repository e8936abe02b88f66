"""The readable parts of a web address, and the addresses that stand in for titles."""

import re
from urllib.parse import unquote

import regex

from tagrec.domain.identity import URL_PARTS, WEB_URL, canonical

ADDRESS = re.compile(r"(?i:https?://|\bwww\.)\S+|^(?:[a-z0-9-]+\.)+(?!js/)[a-z]{2,}/\S*$")
EXTENSION = re.compile(r"\.[a-zA-Z][a-zA-Z0-9]{1,4}$")
SLUG_GAPS = re.compile(r"[-_+\s]+")
# Lower case, capitals, or humps as in `JavaScript`. A random key is seldom any of these.
SLUG_WORD = regex.compile(
    r"\W*(?:(?:[\p{Ll}\p{Lo}\p{Lm}\p{M}'’.]*(?:\p{Lu}[\p{Ll}\p{M}'’.]{2,})*|\p{Lu}{1,5}|\p{Lu}\p{Ll})\d{0,2}|\d+)\W*"
)
# As a path's last part, these say how a site is laid out.
ROUTES = frozenset(
    """abs archive blog browse category citation comments content details docs download edit feed file forum
    item list main master node pdf playlist post posts product profile questions readme search shorts status
    story tag tags thread topic user users video view viewtopic wiki""".split()  # noqa: SIM905
)
SLUG_CHARACTERS = 200


def host_and_path(resource: str) -> tuple[str, str]:
    """Other resources than web addresses are ids, and say nothing."""
    parts = URL_PARTS.fullmatch(canonical(resource)) if WEB_URL.match(resource) else None
    if parts is None:
        return "", ""
    host = parts["site"].partition("//")[2].rpartition("@")[2]
    return host.removeprefix("www."), unquote(parts["path"])


def title_and_address(title: str, resource: str) -> tuple[str, str]:
    """The title without any address in it. That address stands in for a resource that is none."""
    if "." not in title:
        return title, resource
    if not (found := ADDRESS.search(title)):
        is_host = " " not in title and title.removesuffix("/") == host_and_path(resource)[0]
        return "" if is_host else title, resource
    if not WEB_URL.match(resource):
        resource = found[0] if WEB_URL.match(found[0]) else f"http://{found[0]}"
    return ADDRESS.sub("|", title).strip("| "), resource


def slug(path: str) -> str:
    """The part of a path that reads like a title: the last, or else an earlier one of several words."""
    least = 1
    for part in reversed(EXTENSION.sub("", path).split("/")):
        words = SLUG_GAPS.split(part[:SLUG_CHARACTERS])
        is_readable = len(words) >= least and len(part) > 2 and not part.isdigit()
        if is_readable and part.lower() not in ROUTES:
            # A long slug may end in a key.
            readable = [word for word in words if SLUG_WORD.fullmatch(word)]
            if len(readable) == len(words) or len(readable) > 3:
                return " ".join(readable)
        least = 3
    return ""
