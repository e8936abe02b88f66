"""A small network over `fusion`'s evidence and sentence vectors. It starts trained, and goes on learning."""

from importlib.resources import files

import numpy as np

from tagrec.evidence import meaning
from tagrec.evidence.features import FEATURES, STARTING_WEIGHTS
from tagrec.evidence.pool import Numbers, Records, table
from tagrec.evidence.post_features import POST_FEATURES
from tagrec.evidence.source import Evidence, Scope
from tagrec.kernels import Floats, Ints, Mask, kernel, step
from tagrec.models import calibration
from tagrec.models.network import UNITS, activations, contributions, descend, errors_of, logits_of
from tagrec.models.rehearsing import Rehearsing, chosen_among
from tagrec.models.weights import PLANES, SQUARED_GRADIENTS, VALUES, Named, Weights, named_weights, restored

INPUTS = tuple(name for kind in (FEATURES, meaning.FEATURES, POST_FEATURES) for name in kind.names or ())
UNIT_NAMES = tuple(map(str, range(UNITS)))
STARTING_FILE = files(__package__) / "semantic.weights"  # made by benchmarks/starting_weights.py


def untrained() -> dict[str, Named]:
    """The linear unit starts as `fusion` does, and the others at random."""
    hidden = np.ones((len(PLANES), len(INPUTS), UNITS), np.float32)
    output, random = np.ones((len(PLANES), UNITS), np.float32), np.random.default_rng(0)
    linear = {name: weight for group in STARTING_WEIGHTS.values() for name, weight in group.items()}
    hidden[VALUES], output[VALUES] = random.normal(0, 0.15, hidden.shape[1:]), random.normal(0, 0.1, UNITS)
    hidden[VALUES, :, 0], output[VALUES, 0] = [linear.get(name, 0) for name in INPUTS], 1
    output[SQUARED_GRADIENTS, 0] = 1e9
    return {
        "hidden": Named((PLANES, INPUTS, UNIT_NAMES), hidden),
        "output": Named((PLANES, UNIT_NAMES), output),
        "calibration": calibration.initial(),
    }


def _trained() -> dict[str, Named]:
    """An input that is newer than the file starts with no effect."""
    named = untrained()
    named["hidden"].values[VALUES] = 0
    return restored(named, STARTING_FILE.read_bytes())


class Semantic(Rehearsing):
    codec = named_weights(**_trained())
    scope = Scope(candidates=128, vectors=True)
    inputs, rehearses_first = INPUTS, 0

    def score(self, evidence: Evidence, state: Weights) -> Floats:
        return _score(*_features(evidence), *_arrays(state))

    def teach(self, evidence: Evidence, truth: Ints, state: Weights, taught: Mask, calibrated: int) -> None:
        _learn(*_features(evidence), *_arrays(state), evidence.tags, truth, taught, calibrated)

    def pulls(self, evidence: Evidence, row: int, state: Weights) -> dict[str, float]:
        parts = table(evidence.features)[row], table(evidence.meaning)[row], table(evidence.post_features)[0]
        pulls = contributions(np.concatenate(parts), state.arrays["hidden"], state.arrays["output"])
        return dict(zip(INPUTS, pulls.tolist(), strict=True))


def _features(evidence: Evidence) -> tuple[Records, Records, Records]:
    return evidence.features, evidence.meaning, evidence.post_features


def _arrays(state: Weights) -> tuple[Numbers, Numbers, Floats]:
    return state.arrays["hidden"], state.arrays["output"], state.arrays["calibration"]


@step
def _inputs(features: Records, meanings: Records, of_post: Records) -> Numbers:
    inputs = np.empty((len(features), len(INPUTS)), np.float32)
    first, second, shared = table(features), table(meanings), table(of_post)[0]
    for tag in range(len(inputs)):
        start = 0
        for part in first[tag], second[tag], shared:
            for at in range(len(part)):
                inputs[tag, start + at] = part[at]
            start += len(part)
    return inputs


@kernel
def _score(
    features: Records, meanings: Records, of_post: Records, hidden: Numbers, output: Numbers, bend: Floats
) -> Floats:
    return calibration.probabilities(
        logits_of(activations(_inputs(features, meanings, of_post), hidden), output), bend
    )


@kernel
def _learn(
    features: Records,
    meanings: Records,
    of_post: Records,
    hidden: Numbers,
    output: Numbers,
    bend: Floats,
    tags: Ints,
    truth: Ints,
    taught: Mask,
    calibrated: int,
) -> None:
    inputs, chosen = _inputs(features, meanings, of_post), chosen_among(tags, truth)
    units = activations(inputs, hidden)
    logits = logits_of(units, output)
    calibration.calibrate(logits, chosen, bend, calibrated)
    descend(inputs, units, errors_of(logits, chosen), hidden, output, taught)
