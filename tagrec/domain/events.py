"""The events of the log and the query for tags: their fields, limits and JSON form."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StringConstraints,
    ValidationError,
)

from tagrec.domain import limits
from tagrec.domain.errors import InvalidError

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
EARLIEST = datetime(1900, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
CLOCK_TOLERANCE = timedelta(minutes=10) // MICROSECOND
CLOCK_RANGE = range((datetime(2200, 1, 1, tzinfo=UTC) - EPOCH) // MICROSECOND)
BASIC_DATE = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)")
UNNAMED = 0  # the collection of a pipe, which no later import can follow
WITHOUT_NUL = r"^[^\x00]*$"


def _integer_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _whole(number: object) -> object:
    return int(number) if type(number) is float and number.is_integer() else number


def _characters(fewest: int, most: int | None) -> StringConstraints:
    return StringConstraints(min_length=fewest, max_length=most, pattern=WITHOUT_NUL, strict=True)


def _cut_at(length: int) -> AfterValidator:
    return AfterValidator(lambda text: text[:length])


def _without_blanks(tags: list[str]) -> list[str]:
    return [tag for tag in map(str.strip, tags) if tag]


def _not_blank(tag: str) -> str:
    if not tag.strip():
        raise ValueError("a tag cannot be blank")
    return tag.strip()


def _with_dashes(time: object) -> object:
    """ISO 8601's basic date, which would otherwise pass for Unix seconds in 1970."""
    return BASIC_DATE.sub(r"\1-\2-\3", time) if isinstance(time, str) and len(time) == 8 else time


def _plausible(time: datetime) -> datetime:
    time = time if time.tzinfo else time.replace(tzinfo=UTC)
    if time < EARLIEST:
        raise ValueError(f"it lies before the year {EARLIEST.year}")
    return time


OR_INTEGER = BeforeValidator(_integer_as_text)

User = Annotated[str, _characters(1, limits.USER_CHARACTERS), OR_INTEGER]
Resource = Annotated[str, _characters(1, limits.RESOURCE_CHARACTERS), OR_INTEGER]
Tag = Annotated[str, _characters(0, limits.TAG_CHARACTERS), OR_INTEGER]
Tags = Annotated[list[Tag], Field(max_length=limits.TAGS_PER_POST), AfterValidator(_without_blanks)]
Title = Annotated[str, _characters(0, None), _cut_at(limits.TITLE_CHARACTERS)]
Text = Annotated[str, _characters(0, None), _cut_at(limits.TEXT_CHARACTERS)]
Time = Annotated[datetime, BeforeValidator(_with_dashes), AfterValidator(_plausible)]
Id = Annotated[str, _characters(1, limits.ID_CHARACTERS), OR_INTEGER]
Number = Annotated[int, Field(ge=0, lt=limits.EXACT_IN_JSON, strict=True), BeforeValidator(_whole)]
# Of a row: as its file marks it; private, as its file marks nothing; or as `--public` or `--private` says.
Privacy = Literal["marked", "presumed", "public", "private"]


class Strict(BaseModel):
    # An unknown field is refused: an ignored `is_private` would be a leak.
    model_config = ConfigDict(extra="forbid", serialize_by_alias=True)


class Imported(Strict):
    """Says how a file was imported. The event's `receipt` tells the imports apart, and rises with each."""

    collection: Number | None = Field(None, description="Given for a row, and not for an event line.")
    privacy: Privacy = "marked"
    revive: StrictBool = False


class Envelope(Strict):
    """What every event may say."""

    changed: Time | None = Field(None, description="When its author made this change; by default `time`.")
    id: Id | None = Field(None, description="An event that repeats a recent id of its user does nothing.")
    receipt: Number | None = Field(None, description="What came of it is counted under this number.")
    imported: Imported | None = None


class Post(Envelope):
    """Gives a resource these tags. Title, text and privacy stay as they are where omitted."""

    type: Literal["post"] = "post"
    user: User
    resource: Resource
    tags: Tags = Field(default_factory=list)
    time: Time | None = None
    title: Title | None = None
    text: Text | None = None
    private: StrictBool | None = None
    replace: StrictBool = False


# The fields of a post that describe its pair. The ledger, exports, imports and models carry all that are
# named here: the latest value stands, an omitted one stays as it is, and a delete takes them away.
DETAILS = "title", "text"


def details_of(asked: object) -> dict[str, str]:
    """Those that a post, a query or a file's row gives."""
    details = {}
    for name in DETAILS:
        if (value := getattr(asked, name, None)) is not None:
            details[name] = value
    return details


class Delete(Envelope):
    """Removes all of a user's posts on a resource."""

    type: Literal["delete"]
    user: User
    resource: Resource
    time: Time | None = None


class Rename(Envelope):
    """Renames a tag on all of a user's posts. Onto a tag that they already have, it merges."""

    type: Literal["rename"]
    user: User
    old: Annotated[Tag, AfterValidator(_not_blank)] = Field(alias="from")
    new: Annotated[Tag, AfterValidator(_not_blank)] = Field(alias="to")
    time: Time | None = None


class Forget(Envelope):
    """Erases a user."""

    type: Literal["forget"]
    user: User
    time: Time | None = None


class ImportEnd(Envelope):
    """Says that an import has sent all of a user's rows, so that what it no longer lists can be taken off."""

    type: Literal["import-end"]
    user: User
    collection: Number
    mirror: StrictBool = False
    trim: StrictBool = True  # the posts that lost something in the file
    time: Time | None = None


class Query(Strict):
    """Asks which tags a user would give a resource."""

    user: User
    resource: Annotated[str, _characters(0, limits.RESOURCE_CHARACTERS), OR_INTEGER] = ""
    title: Title | None = None
    text: Text | None = None
    time: Time | None = Field(None, description="Answer as for this moment; by default, now.")
    k: int = Field(5, ge=1, le=limits.SUGGESTIONS)
    model: str | None = None
    given: Tags = Field(default_factory=list, description="The tags typed so far. They sharpen the rest.")
    exclude: Tags = Field(default_factory=list, description="Tags not to suggest.")
    prefix: Tag = Field("", description="Only tags that complete this, in any of their words.")
    min_score: float = Field(0.0, ge=0, le=1, description="Only tags that score at least this.")
    explain: bool = Field(False, description="Give the main reasons for each tag.")


class ItemQuery(Strict):
    """Asks for items: for a user, for a tag, or like a resource. The user's own are always left out."""

    user: Annotated[str, _characters(0, limits.USER_CHARACTERS)] = ""
    tag: Annotated[str, _characters(0, limits.TAG_CHARACTERS)] = ""
    resource: Annotated[str, _characters(0, limits.RESOURCE_CHARACTERS)] = ""
    k: int = Field(10, ge=1, le=limits.SUGGESTIONS)
    model: Literal["", "blend", "plsa", "popular"] = ""


Event = Post | Delete | Rename | Forget | ImportEnd
EVENT_TYPES: dict[str, type[Event]] = {
    "post": Post,
    "delete": Delete,
    "rename": Rename,
    "forget": Forget,
    "import-end": ImportEnd,
}
Checked = TypeVar("Checked", bound=BaseModel)


def check(kind: type[Checked], fields: Mapping[str, Any]) -> Checked:
    """Validate. The error names fields and never repeats their values, which may be private."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise InvalidError("; ".join(map(describe, error.errors()[:3]))) from None


def describe(problem: Mapping[str, Any]) -> str:
    field = ".".join(map(str, problem["loc"]))[:80]
    match problem["type"]:
        case "extra_forbidden":
            return f"unknown field {field!r}"
        case "string_pattern_mismatch":
            return f"{field}: it holds a NUL character"
    message = problem["msg"].removeprefix("Value error, ")
    return f"{field}: {message}" if field else str(message)


def event_from(fields: object) -> Event:
    if not isinstance(fields, Mapping):
        raise InvalidError("an event must be a JSON object")
    kind = fields.get("type", "post")
    if not isinstance(kind, str) or kind not in EVENT_TYPES:
        raise InvalidError(f"type: it must be one of {', '.join(EVENT_TYPES)}")
    return check(EVENT_TYPES[kind], fields)


def parse_json(encoded: bytes, shape: Any = Any) -> Any:
    try:
        return msgspec.json.decode(encoded, type=shape)
    except msgspec.DecodeError as error:
        raise InvalidError(f"not valid JSON: {error}") from None
    except UnicodeDecodeError:
        raise InvalidError("not valid JSON: it is not UTF-8") from None
    except RecursionError:
        raise InvalidError("the JSON is nested too deeply") from None


def decode_event(encoded: bytes | None) -> Event:
    if encoded is None:
        raise InvalidError("a tombstone is not an event: send a delete or a forget")
    event = event_from(parse_json(_within_limit(encoded, limits.ENVELOPE_BYTES)))
    _within_limit(encoded, _allowance(event))
    return event


def decode_query(encoded: bytes) -> Query:
    return check(Query, parse_json(_within_limit(encoded)))


def encode_event(event: Event) -> bytes:
    return _within_limit(event.model_dump_json(exclude_defaults=True).encode(), _allowance(event))


def _allowance(event: Event) -> int:
    """The client and the commands add these fields, which must not push an event over the limit."""
    return limits.ENVELOPE_BYTES if event.id or event.receipt is not None else 0


def _within_limit(encoded: bytes, allowance: int = 0) -> bytes:
    if len(encoded) > limits.EVENT_BYTES + allowance:
        raise InvalidError(f"it has {len(encoded):,} bytes; the limit is 64 KiB")
    return encoded


def microseconds(time: datetime) -> int:
    return (time - EPOCH) // MICROSECOND


def effective_time(time: datetime | None, received: int) -> int:
    return believed(None if time is None else microseconds(time), received)


def believed(time: int | None, received: int) -> int:
    """An event's own time, unless it is missing or lies in the future of the moment it was `received`.

    A producer may stamp its record with anything, or with -1 for nothing. Outside CLOCK_RANGE that is
    ignored, and an event with no usable time counts as from 1970, so that it displaces no newer post.
    """
    claimed = received if time is None else time
    if received not in CLOCK_RANGE:
        return claimed if time is not None and claimed < CLOCK_RANGE.stop else 0
    return claimed if claimed <= received + CLOCK_TOLERANCE else received
