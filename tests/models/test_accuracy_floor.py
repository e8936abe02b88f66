"""The models that learn stay as accurate as they are, on a generated log. Raise a floor when one improves."""

import pytest

from tagrec.domain.events import event_from
from tagrec.evaluation.replay import replay
from tagrec.generator import generate_posts
from tagrec.settings import Settings

# About 0.001 below what they reach. Noise of 1e-6 in every feature moves them by less than 0.0002.
FLOORS = {
    "fusion": {"f1_plus": 0.7083, "f1_at_5": 0.5495, "ndcg": 0.7423},
    "river": {"f1_plus": 0.6846, "f1_at_5": 0.5190, "ndcg": 0.7186},
}


@pytest.mark.parametrize("model", FLOORS)
def test_accuracy_stays_above_its_floor(model):
    reached = replay(Settings(models=model), map(event_from, generate_posts(3000)))["models"][model]
    for measure, floor in FLOORS[model].items():
        assert reached[measure] >= floor, measure
