"""The models by name. Each is imported on first use, as some bring a large library."""

from collections.abc import Iterable
from pkgutil import resolve_name

from tagrec.domain.errors import InvalidError
from tagrec.models.base import Model, WindowModel

LEARNERS = {name: f"tagrec.models.{name}:{name.title()}" for name in ("semantic", "fusion", "river")}
WITH_VECTORS = frozenset({"semantic"})
STATELESS = {
    **{name: f"tagrec.models.paper:{name}" for name in ("trutr", "tru", "tu", "tr")},
    **{name: f"tagrec.models.baselines:{name}" for name in ("bll", "recent", "mptru", "mptu", "mptr", "mpt")},
}
NAMES = (*LEARNERS, *STATELESS)


def is_plugin(name: str) -> bool:
    """Whether the name has the form `module:Class` of a researcher's own model."""
    return ":" in name


def refuse_plugins(names: Iterable[str]) -> None:
    if name := next(filter(is_plugin, names), None):
        raise InvalidError(
            f"model {name!r} keeps its own state, which the service cannot store:"
            " use it with `evaluate` or `experiment tags`"
        )


def learns(name: str) -> bool:
    return name in LEARNERS or is_plugin(name)


def load_model(name: str) -> Model:
    """A built-in model. The name may come from anyone's query, so it never says what to import."""
    if name in STATELESS:
        return WindowModel(resolve_name(STATELESS[name]))
    if name in LEARNERS:
        model: Model = resolve_name(LEARNERS[name])()
        return model
    raise InvalidError(f"unknown model {name[:80]!r}: choose from {', '.join(NAMES)}")
