"""When two resources are one page. They stay two resources, and only share what was posted on them.

Windows are stored under a page's id, and a removal looks for its post there. So a change to these rules is a
change of the store's format.
"""

import re
from functools import lru_cache
from urllib.parse import quote, unquote

from tagrec.domain.identity import URL_PARTS, WEB_URL, canonical, digest

DOI = re.compile(r"(doi: ?)?(?P<doi>10\.\d{4,9}(\.\d+)*/\S+)", re.IGNORECASE)
WWW = re.compile(r"^www\.(?=.+\.)")
ROUTE = re.compile(r"^#[!@]|[/?=]")
# Fragments with the signs of a route that only mark a place, or where the reader came from.
NO_ROUTE = re.compile(r":~:.*|^#page=\d+$|^#\??(utm_\w+|xtor)=.*", re.DOTALL)

# These match the start of an address without its scheme and `www.`.
DOI_LINK = re.compile(r"(dx\.)?doi\.org/(?P<quoted>[^?#]+)")
ARXIV_PAPER = re.compile(
    r"(export\.)?arxiv\.org/(abs|pdf|html)/(?P<id>\d{4}\.\d{4,5}|[a-zA-Z.-]+/\d{7})(v\d+)?(\.pdf)?($|[?#])"
)
YOUTUBE_VIDEO = re.compile(
    r"(youtu\.be/|(m\.|music\.)?youtube(-nocookie)?\.com/(watch\?([^#]*&)?v=|(embed|shorts|live|v)/))"
    r"(?!videoseries|live_stream)(?P<id>[\w-]+)($|[?&#])"
)


@lru_cache(1 << 13)
def page_id(resource: str) -> int:
    """The resource's own id, unless it is a DOI or an address that its page does not go by."""
    return digest(page_of(resource))


def page_of(resource: str) -> str:
    """The address that stands for all of a page's. Anything but an address or a DOI stays as it is."""
    if not WEB_URL.match(resource):
        return _doi_page(resource) or resource
    resource = canonical(resource)  # so that equal resources are always one page
    if not (parts := URL_PARTS.fullmatch(resource)):
        return resource
    address = WWW.sub("", resource.partition("//")[2])
    if video := YOUTUBE_VIDEO.match(address):
        return f"https://youtube.com/watch?v={video['id']}"
    if paper := ARXIV_PAPER.match(address):
        return f"https://arxiv.org/abs/{paper['id']}"
    if (link := DOI_LINK.match(address)) and (page := _doi_page(unquote(link["quoted"]))):
        return page
    return f"https://{address.removesuffix(parts['fragment'])}{_route(parts['fragment'])}"


def _doi_page(text: str) -> str | None:
    found = DOI.fullmatch(text)
    return f"https://doi.org/{quote(found['doi'].lower().rstrip('/'))}" if found else None


def _route(fragment: str) -> str:
    """The fragment if it chooses what an application shows, and nothing if it is a place on the page."""
    rest = NO_ROUTE.sub("", fragment)
    return rest if ROUTE.search(unquote(rest)) else ""
