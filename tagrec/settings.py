"""Every setting, read once from options and `TAGREC_*` variables."""

import json
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from tagrec.disk.database import make_private
from tagrec.domain.errors import InvalidError

PORT = 8700
QUIET_DEFAULT = object()  # marks a setting whose help leaves out its default


def _split(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("["):  # for names that hold a comma
        try:
            return json.loads(value)
        except ValueError:
            raise ValueError("a list that starts with [ must be a JSON array") from None
    return [name.strip() for name in value.split(",") if name.strip()]


def _each_once(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split), AfterValidator(_each_once)]


class Settings(BaseSettings):
    """A field's description is the help of its option."""

    model_config = SettingsConfigDict(env_prefix="TAGREC_", env_ignore_empty=True, frozen=True)

    name: str = Field(
        "tagrec",
        pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$",
        description="Names the topic, the group and the Redis keys.",
    )
    data: Path = Field(Path("tagrec-data"), description="Folder of the embedded log and store.")
    kafka: Names = Field((), description="Kafka's bootstrap servers, as HOST:PORT.")
    kafka_options: dict[str, Any] = Field({}, repr=False, description="kafka-python's options, as JSON.")
    partitions: int = Field(1, ge=1, le=10_000, description="Partitions of a new topic.")
    redis: SecretStr | None = Field(None, description="Redis's address, as redis://HOST:PORT/0.")

    host: Annotated[str, QUIET_DEFAULT] = Field(
        "127.0.0.1", description="Address to listen on; any but loopback needs an API key."
    )
    port: int = Field(PORT, ge=0, le=65_535, description="Port to listen on.")
    api_key: SecretStr | None = Field(
        None, description="The API key. TAGREC_API_KEY keeps it out of the process list."
    )
    url: str | None = Field(None, description=f"A running tagrec.  [default: http://127.0.0.1:{PORT}]")

    models: Annotated[Names, QUIET_DEFAULT] = Field(
        ("semantic", "fusion", "trutr", "river", "mptru"),
        min_length=1,
        description="Models to score, with commas between; the first is served. Offline, module:Class too.",
    )
    encoder: str = Field(
        "Xenova/all-MiniLM-L6-v2", description="The sentence encoder: a model hub's name, or a folder."
    )
    blocked_tags: Names = Field((), description="Tags never to suggest, with commas between.")
    allowed_tags: Names = Field((), description="The only tags to suggest, with commas between.")
    window: int = Field(500, ge=1, le=100_000, description="Posts in a window.")
    word_window: int = Field(50, ge=1, le=100_000, description="Posts in a word's window.")
    snapshot: int = Field(32, ge=1, le=100_000, description="A resource's tags that are features.")
    batch: int = Field(1000, ge=1, le=100_000, description="Most events in one commit.")

    plsa_alpha: float = Field(0.2, ge=0, le=1, description="Weight of users against tags.")
    plsa_topics: int = Field(80, ge=1, le=1000, description="Topics of the item model.")
    train_every: float = Field(60, ge=0, description="Seconds between checks for training.")

    @property
    def topic(self) -> str:
        return f"{self.name}.posts"

    def data_file(self, suffix: str) -> Path:
        """A file's place in the data folder. The file, and the folder if new, are for their owner alone."""
        try:
            self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InvalidError(f"cannot make the data folder {self.data}: {error.strerror}") from None
        path = self.data / f"{self.name}.{suffix}"
        if path.suffix != ".sqlite":  # a database is made by opening it, so callers can ask if there is one
            try:
                make_private(path)
            except OSError as error:
                raise InvalidError(f"cannot make {path}: {error.strerror}") from None
        return path

    @classmethod
    def help(cls, name: str) -> str | None:
        field = cls.model_fields[name]
        if field.default in (None, ()) or QUIET_DEFAULT in field.metadata:
            return field.description
        return f"{field.description}  [default: {field.default}]"

    @classmethod
    def load(cls, **options: Any) -> Self:
        """Options win over variables. An option that is None was not given."""
        if unknown := options.keys() - cls.model_fields.keys():
            raise InvalidError(f"unknown setting {min(unknown)!r}")
        try:
            return cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem["msg"].removeprefix("Value error, ")
            raise InvalidError(f"TAGREC_{str(problem['loc'][0]).upper()}: {cause}") from None
        except SettingsError:  # from the one variable that is decoded before it is validated
            raise InvalidError("TAGREC_KAFKA_OPTIONS: it must be a JSON object") from None
