"""The settings that shape what is stored. The store records them, and every process goes by that record."""

import logging
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from tagrec.domain.errors import IncompatibleError, TagrecError
from tagrec.encoder import Encoder, load_encoder
from tagrec.models import LEARNERS, WITH_VECTORS, learns
from tagrec.settings import Settings
from tagrec.state.windows import log_order

logger = logging.getLogger(__name__)

SIZES = "window", "word_window", "snapshot"


class Shape(Struct, frozen=True):
    sizes: dict[str, int] = {}
    models: tuple[str, ...] = ()  # those that every consumer scores; none in a new store
    untrained: tuple[str, ...] = ()  # learners among them that were added later, and are never served
    least: bool = False  # the sizes are only the least that hold what a store of format 1 had
    migrated: dict[int, int] = {}  # the log's offsets when the store left format 1
    encoder: str = ""  # that made its vectors, if it has any
    checksum: str = ""  # of that encoder's model, which may be had under other names too

    def followed_by(self, settings: Settings) -> "Shape":
        """As a process with these settings sees it. Refuses a size that it was given and the store lacks."""
        sizes = {}
        for name in SIZES:
            wanted, stored = getattr(settings, name), self.sizes.get(name)
            sizes[name] = wanted if stored is None else max(stored, wanted) if self.least else stored
            if name in settings.model_fields_set and sizes[name] != wanted:
                option = f"--{name.replace('_', '-')}"
                raise IncompatibleError(
                    f"the store was built with {option} {stored}{' or more' * self.least}, not {wanted}: "
                    f"leave that setting out, or change it with `tagrec rebuild {option} {wanted}`"
                )
        models = self.models or self.shown_by(settings)
        return replace(self, sizes=sizes, models=models, least=False)._with_encoder(settings)

    def taken_over_by(self, settings: Settings, *, has_history: bool) -> "Shape":
        """As a consumer with these settings records it. No learner is dropped, as it would miss posts."""
        if not has_history:
            return self.rebuilt_by(settings)
        shape = self.followed_by(settings)
        wanted = shape.shown_by(settings)
        models = (*wanted, *(name for name in shape.models if learns(name) and name not in wanted))
        late = [name for name in wanted if learns(name) and name not in shape.models]
        return replace(shape, models=models, untrained=(*shape.untrained, *late))._with_encoder(settings)

    def rebuilt_by(self, settings: Settings) -> "Shape":
        """For an empty store: what the settings were given, and else as before."""
        sizes = {name: size for name, size in self.sizes.items() if name not in settings.model_fields_set}
        kept = Shape(
            sizes, self.shown_by(settings), least=self.least, migrated=self.migrated, encoder=self.encoder
        )
        return kept.followed_by(settings)

    def shown_by(self, settings: Settings) -> tuple[str, ...]:
        """The models in a process's metrics. It serves the first.

        Those of a new store depend on whether the encoder can be had, so this may fetch it.
        """
        if "models" in settings.model_fields_set:
            return settings.models
        if self.models:
            return self.models
        has_encoder = _can_load(settings.encoder)
        return tuple(name for name in settings.models if has_encoder or name not in WITH_VECTORS)

    def load_encoder(self, settings: Settings) -> Encoder | None:
        """If a model needs one. Refuses any other than that which made the store's vectors."""
        if WITH_VECTORS.isdisjoint(self.models):
            return None
        name = (
            settings.encoder if "encoder" in settings.model_fields_set or not self.encoder else self.encoder
        )
        try:
            encoder = load_encoder(name)
        except TagrecError as error:
            without = "; or do without it, by `tagrec rebuild --models fusion`" if self.encoder else ""
            raise type(error)(f"{error}{without}") from None
        if self.checksum not in ("", encoder.checksum):
            raise IncompatibleError(
                f"the encoder {name} did not make the store's vectors, but one named {self.encoder} did: "
                f"give that one as TAGREC_ENCODER, or change it with `tagrec rebuild --encoder {name}`"
            )
        return encoder

    def _with_encoder(self, settings: Settings) -> "Shape":
        if (encoder := self.load_encoder(settings)) is None:
            return replace(self, encoder="", checksum="")
        return self if self.checksum else replace(self, encoder=encoder.name, checksum=encoder.checksum)

    def refusal(self, name: str) -> str | None:
        """Why the model must not be served, if so."""
        if name not in LEARNERS or (name in self.models and name not in self.untrained):
            return None
        models = ",".join(dict.fromkeys((name, *self.models)))
        return (
            f"model {name!r} must learn from all posts, and has not: "
            f"add it to TAGREC_MODELS, and if there are posts, run `tagrec rebuild --models {models}`"
        )

    def is_from_before_migration(self, order: int) -> bool:
        return any(
            log_order(partition, 0) <= order < log_order(partition, end)
            for partition, end in self.migrated.items()
        )

    def applied_to(self, settings: Settings) -> Settings:
        encoder = (
            {"encoder": self.encoder} if self.encoder and "encoder" not in settings.model_fields_set else {}
        )
        return settings.model_copy(update={**self.sizes, "models": self.models, **encoder})


def as_in_new_store(settings: Settings) -> Settings:
    """With the models that can run here."""
    return Shape().followed_by(settings).applied_to(settings)


@cache  # so that it is tried, and said, once
def _can_load(encoder: str) -> bool:
    try:
        load_encoder(encoder)
    except TagrecError as error:
        logger.warning("Going on with fusion, not semantic: %s", error)
        return False
    return True
