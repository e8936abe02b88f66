"""What `semantic` does with the meaning of a title."""

import numpy as np
import pytest

from benchmarks.form import calibration_error
from tagrec import Recommender
from tagrec.domain.events import Query
from tagrec.evidence.pool import table
from tagrec.generator import generate_posts
from tagrec.models import network
from tagrec.models.semantic import INPUTS, STARTING_FILE, Semantic, untrained
from tagrec.models.weights import VALUES, Weights, saved
from tests.support import Memory

pytestmark = pytest.mark.usefixtures("encoder")

TITLES = {
    "baking": ["Rye sourdough", "Croissants at home", "A softer brioche"],
    "astronomy": ["Rings of Saturn", "Choosing a telescope", "Andromeda in October"],
    "football": ["Offside explained", "World Cup qualifiers", "Penalty shoot-outs"],
    "gardening": ["Pruning roses", "Compost bins", "Tomato seedlings"],
}
POSTS = [
    {"user": "ada", "resource": titles[at], "title": titles[at], "tags": [tag]}
    for at in range(3)
    for tag, titles in TITLES.items()
]


@pytest.fixture(scope="module")
def memory():
    return Memory(*POSTS, models="semantic,fusion")


@pytest.mark.parametrize("field", ["title", "text"])
@pytest.mark.parametrize(
    ("title", "tag"),
    [
        ("Kneading dough for bagels", "baking"),
        ("Jupiter's moons tonight", "astronomy"),
        ("The striker scored twice", "football"),
        ("When to plant tulip bulbs", "gardening"),
    ],
)
def test_a_title_that_shares_no_word_gets_its_tag(memory, field, title, tag):
    for user in "ada", "stranger":
        assert next(one for one in memory.tags(user, **{field: title}) if one in TITLES) == tag


def test_a_form_can_narrow_it(memory):
    title = "Kneading dough for bagels"
    assert "baking" not in memory.tags("ada", title=title, given=["baking"])
    assert "baking" not in memory.tags("ada", title=title, exclude=["baking"])
    assert memory.tags("ada", title=title, prefix="ba")[0] == "baking"


def test_only_its_author_is_shown_a_similar_post(memory):
    def reasons(user):
        tags = memory.suggest(user, title="Wholemeal starter for sourdough bread", explain=True).tags
        return next(one.reasons for one in tags if one.tag == "baking")

    assert "like your post 'Rye sourdough'" in reasons("ada")
    assert "close in meaning to the title" in reasons("bob")
    assert "Rye" not in str(reasons("bob"))


def test_titles_that_the_encoder_cannot_read_are_not_alike(encoder):
    assert not any(map(encoder.encode, ["🍕", "รถไฟ", " ", "🍕 🚗 !"]))
    posts = ({"user": "ada", "resource": title, "title": title, "tags": [title]} for title in ("🍕", "ต้มยำ"))
    tags = Memory(*posts, *POSTS, models="semantic").suggest("ada", title="🚗", explain=True).tags
    assert {"🍕", "ต้มยำ"} < {one.tag for one in tags}
    assert "like your post" not in str(tags) and "meaning" not in str(tags)


def test_the_library_loads_no_encoder_unless_asked():
    assert Recommender(encoder="/nowhere").suggest("ada", title="Rye").model == "fusion"


def test_scores_are_the_rates_at_which_tags_are_taken():
    memory, scores, taken = Memory(models="semantic"), [], []
    for number, post in enumerate(generate_posts(1500)):
        if number >= 700:
            asked = {name: post[name] for name in ("user", "resource", "title", "time")}
            for one in memory.suggest(**asked, k=5).tags:
                scores.append(one.score)
                taken.append(one.tag.casefold() in map(str.casefold, post["tags"]))
        memory.apply(post)
    assert calibration_error(scores, taken) < 0.03


def test_the_starting_weights_are_those_of_todays_inputs():
    """Else run benchmarks/starting_weights.py."""
    arrays = Semantic.codec.empty.arrays
    named = {name: its._replace(values=arrays[name]) for name, its in untrained().items()}
    assert saved(0, named) == STARTING_FILE.read_bytes()


def test_the_network_descends_the_gradient_of_its_two_losses(memory):
    def logits(hidden):
        units = inputs @ hidden
        return np.where(np.arange(network.UNITS) > 0, np.maximum(units, 0), units) @ output

    def loss(hidden):
        found = logits(hidden)
        logistic = np.logaddexp(0, found).sum() - found[chosen].sum()
        return logistic + (np.logaddexp.reduce(found) - found[chosen]).sum()

    context = memory.engine.context(Query(user="ada", title="Baking bagels"))
    evidence, model = memory.engine.pipeline.evidence(context, "semantic"), Semantic()
    state = Weights(0, {name: its.values for name, its in untrained().items()})
    shared = table(evidence.post_features).repeat(len(evidence.tags), axis=0)
    inputs = np.hstack([table(evidence.features), table(evidence.meaning), shared]).astype(float)
    before, output = (state.arrays[name][VALUES].astype(float) for name in ("hidden", "output"))
    chosen = np.arange(len(inputs)) < 2

    assert model.score(evidence, state) == pytest.approx(1 / (1 + np.exp(-logits(before))), abs=1e-5)
    assert sum(model.pulls(evidence, 1, state).values()) == pytest.approx(logits(before)[1], abs=1e-4)
    model.learn(evidence, evidence.tags[chosen], state)
    for feature in range(len(INPUTS)):
        nudged, place = before.copy(), (feature, feature % network.UNITS)
        nudged[place] += 1e-6
        slope = (loss(nudged) - loss(before)) / 1e-6
        step = state.arrays["hidden"][VALUES][place] - before[place]
        assert step == pytest.approx(-network.RATE * slope / np.sqrt(1 + slope**2), abs=1e-3)
