"""The models by name. Each is imported on first use, as some bring a large library."""

from pkgutil import resolve_name

from tagrec.errors import InvalidError
from tagrec.models.base import Model, Stateless

LEARNERS = {"fusion": "tagrec.models.fusion:Fusion", "river": "tagrec.models.river:River"}
STATELESS = {
    **{name: f"tagrec.models.paper:{name}" for name in ("trutr", "tru", "tu", "tr")},
    **{name: f"tagrec.models.baselines:{name}" for name in ("bll", "recent", "mptru", "mptu", "mptr", "mpt")},
}
NAMES = (*LEARNERS, *STATELESS)


def load_model(name: str) -> Model:
    if name in STATELESS:
        return Stateless(resolve_name(STATELESS[name]))
    if name in LEARNERS:
        model: Model = resolve_name(LEARNERS[name])()
        return model
    raise InvalidError(f"unknown model {name[:80]!r}: choose from {', '.join(NAMES)}")
