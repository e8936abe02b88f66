"""Research sets as published: HetRec 2011, MovieLens 10M, TagRec and BibSonomy."""

import logging
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from io import TextIOWrapper
from typing import NamedTuple, TextIO
from urllib.parse import unquote

from tagrec.errors import InvalidError
from tagrec.readers.delimited import Record, sized
from tagrec.readers.format import BadRow, Format, Row, Rows, Source

logger = logging.getLogger(__name__)


def _lines(text: TextIO) -> Iterator[tuple[str, str]]:
    with text:
        for number, line in enumerate(text, 1):
            if line.strip():
                yield f"line {number}", line.rstrip("\r\n")


def _starts_like(line: re.Pattern[str]) -> Callable[[Source], bool]:
    """By any of the first lines, as the very first may be damaged."""
    return lambda source: any(map(line.fullmatch, source.head.strip().splitlines()[:5]))


def _needed(source: Source, name: str, holding: str) -> Source:
    if table := source.beside(name):
        return table
    raise InvalidError(f"{source.name} needs the file {name} beside it, which holds {holding}")


def _for_titles(source: Source, name: str) -> Source | None:
    if not (table := source.beside(name)):
        logger.warning("%s: the posts get no titles, as the file %s is not beside it", source.name, name)
    return table


_HETREC_HEADER = re.compile(r"userID\t(artistID|bookmarkID|movieID)\ttagID(\t.*)?", re.IGNORECASE)
_HETREC_TABLES = {"artistid": "artists.dat", "bookmarkid": "bookmarks.dat", "movieid": "movies.dat"}
_DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")


def _hetrec_table(table: Source) -> Iterator[dict[str, str]]:
    # Only Last.fm's artists are published as UTF-8.
    text = table.text() if "artists" in table.name[-20:] else TextIOWrapper(table.binary(), "latin-1")
    rows = (line.split("\t") for _, line in _lines(text))
    names = next(rows, [])
    return (dict(zip(names, cells, strict=False)) for cells in rows)


def _hetrec_time(row: dict[str, str]) -> str | None:
    epoch = datetime.fromtimestamp(0, UTC)
    if "timestamp" in row:
        return (epoch + timedelta(milliseconds=int(row["timestamp"]))).isoformat()
    if "year" not in row:
        return None
    year, month, day, hour, minute, second = (int(row.get(part, 0)) for part in _DATE_PARTS)
    return datetime(year, month, day, hour, minute, second, tzinfo=UTC).isoformat()


def _read_hetrec(source: Source) -> Rows:
    lines = _lines(source.text())
    header = next(filter(None, (_HETREC_HEADER.fullmatch(line) for _, line in lines)), None)
    if header is None:
        raise InvalidError(f"{source.name} lacks the header of HetRec's user_tagged*.dat files")
    names = [name.strip().removeprefix("date_") for name in header[0].lower().split("\t")]
    kind = header[1].lower()
    tag_rows = _hetrec_table(_needed(source, "tags.dat", "the tags' names"))
    tags = {row.get("tagID", row.get("id")): row.get("tagValue", row.get("value")) for row in tag_rows}
    table = _for_titles(source, _HETREC_TABLES[kind])
    resources = {row.get("id"): row for row in _hetrec_table(table)} if table else {}
    for place, line in lines:
        if isinstance(record := sized(place, line.split("\t"), len(names)), BadRow):
            yield record
            continue
        row = dict(zip(names, map(str.strip, record[1]), strict=True))
        if not (tag := tags.get(row["tagid"])):
            yield BadRow(place, f"tags.dat has no tag {row['tagid']!r}")
            continue
        about = resources.get(row[kind], {})
        resource = (kind == "bookmarkid" and about.get("url")) or row[kind]
        title = about.get("title", about.get("name"))
        try:
            yield Row(place, resource, [tag], row["userid"], _hetrec_time(row), title, partial=True)
        except (ValueError, OverflowError) as error:
            yield BadRow(place, f"the date cannot be read: {error}")


# Some copies have ";" for "::". A tag or title may hold either.
_MOVIELENS_TAG = re.compile(r"(?P<user>\d+)(::|;)(?P<movie>\d+)\2(?P<tag>.*)\2(?P<time>\d+)\s*")
_MOVIELENS_MOVIE = re.compile(r"(?P<movie>\d+)(::|;)(?P<title>.*)\2.*")


def _recognises_movielens(source: Source) -> bool:
    """MovieLens's tags.csv with semicolons has the same rows, under a header."""
    first = source.head.lstrip()[:100]
    return _starts_like(_MOVIELENS_TAG)(source) and (first[:1].isdigit() or "::" in source.head[:500])


def _read_movielens(source: Source) -> Rows:
    table = _for_titles(source, "movies.dat")
    movies = (_MOVIELENS_MOVIE.fullmatch(line) for _, line in _lines(table.text())) if table else ()
    titles = {movie["movie"]: movie["title"] for movie in movies if movie}
    for place, line in _lines(source.text()):
        if row := _MOVIELENS_TAG.fullmatch(line):
            movie = row["movie"]
            yield Row(place, movie, [row["tag"]], row["user"], row["time"], titles.get(movie), partial=True)
        else:
            yield BadRow(place, "expected user::movie::tag::time")


_TAGREC_POST = re.compile(r'"(?P<user>[^"]+)";"(?P<resource>[^"]+)";"(?P<time>\d+)";"(?P<tags>.*?)"(;.*)?\s*')
_ENCODED_AGAIN = re.compile(r"%(?:25)+(?=[0-9a-fA-F]{2})")  # tags are URL-encoded many times over


def _recognises_tagrec(source: Source) -> bool:
    """A quoted table with semicolons may have the same rows, under a header."""
    return _TAGREC_POST.fullmatch(source.head.lstrip().partition("\n")[0]) is not None


def _read_tagrec(source: Source) -> Rows:
    for place, line in _lines(source.text()):
        if row := _TAGREC_POST.fullmatch(line):
            tags = [unquote(_ENCODED_AGAIN.sub("%", tag)) for tag in row["tags"].split(",")]
            yield Row(place, row["resource"], tags, row["user"], row["time"], partial=True)
        else:
            yield BadRow(place, 'expected "user";"resource";"time";"tag,tag"')


class _ContentTable(NamedTuple):
    """Where one of BibSonomy's tables has what. The content id comes first."""

    name: str
    width: int
    resource: int
    title: int


_TAS = re.compile(r"\d+\t[^\t]*\t\d+\t[12]\t\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
_TAS_WIDTH = 5
_CONTENT_TABLES = {
    "1": _ContentTable("bookmark", width=6, resource=1, title=3),  # url_hash, description
    "2": _ContentTable("bibtex", width=35, resource=28, title=31),  # simhash1, title
}
_MYSQL_CELL = re.compile(r"((?:[^\\\t]|\\.)*)\t", re.DOTALL)
_MYSQL_ESCAPES = {"N": "", "0": "", "n": "\n", "r": "\r", "t": "\t"}


def _unescape(cell: str) -> str:
    return re.sub(r"(?s)\\(.)", lambda escape: _MYSQL_ESCAPES.get(escape[1], escape[1]), cell)


def _mysql_rows(source: Source, width: int) -> Iterator[Record | BadRow]:
    """A backslash keeps a tab or line break in its cell. A lone carriage return is not escaped."""
    row, number = "", 1
    with source.text() as text:
        for line in (line.replace("\r\n", "\n") for line in text):
            row += line
            escaped = (len(line) - 1 - len(line[:-1].rstrip("\\"))) % 2
            if line.endswith("\n") and not escaped:
                if row.strip():
                    yield _mysql_record(number, row[:-1], width)
                row, number = "", number + row.count("\n")
    if row.strip():
        yield _mysql_record(number, row, width)


def _mysql_record(number: int, row: str, width: int) -> Record | BadRow:
    cells = list(map(_unescape, _MYSQL_CELL.findall(row + "\t"))) if "\\" in row else row.split("\t")
    return sized(f"line {number}", cells, width)


def _contents(source: Source, table: _ContentTable) -> dict[str, tuple[str, str]]:
    rows = _mysql_rows(_needed(source, table.name, "the posts' resources"), table.width)
    sound = (record[1] for record in rows if not isinstance(record, BadRow))
    return {cells[0]: (cells[table.resource], cells[table.title]) for cells in sound}


def _read_bibsonomy(source: Source) -> Rows:
    contents: dict[str, dict[str, tuple[str, str]]] = {}
    for record in _mysql_rows(source, _TAS_WIDTH):
        if isinstance(record, BadRow):
            yield record
            continue
        place, (user, tag, content, kind, time) = record
        if not (table := _CONTENT_TABLES.get(kind)):
            yield BadRow(place, f"the content type is {kind!r}, not 1 or 2")
            continue
        if kind not in contents:
            contents[kind] = _contents(source, table)
        if found := contents[kind].get(content):
            resource, title = found
            yield Row(place, resource, [tag], user, time, title or None, partial=True)
        else:
            yield BadRow(place, f"{table.name} has no row of {table.width} cells for content id {content!r}")


FORMATS: tuple[Format, ...] = (
    Format("hetrec", _starts_like(_HETREC_HEADER), _read_hetrec),
    Format("movielens", _recognises_movielens, _read_movielens),
    Format("tagrec", _recognises_tagrec, _read_tagrec),
    Format("bibsonomy", _starts_like(_TAS), _read_bibsonomy),
)
