"""Random posts and queries over few names, so that users, resources, words and tags keep meeting."""

USERS = ["ada", "ada", "ada", "bob", "bob", "cy", "dee"]
NEAR_DUPLICATES = [
    "web-fonts",
    "webfont",
    "Web Font",
    "web_fonts",
    "recipe",
    "recipes",
    "library",
    "libraries",
]
MENTIONED = [
    "python", "Python", "bread", "germany", "fermentation", "machine learning", "the art", "c++", "数据库",
    "home bread baking", "about", "theirs", "these", "python web fonts for german bread baking",
    "éditeur", "crepe", "dev/python", "versicherung",
]  # fmt: skip
RARE = [f"rare{number}" for number in range(150)]
TAGS = NEAR_DUPLICATES + MENTIONED
WORDS = [
    "python", "bread", "baking", "home", "German", "fermenting", "machine learning", "machines", "learned",
    "web fonts", "web", "recipes", "library", "art", "C++", "数据库系统", "the", "about", "thesis", "rare3",
    "internationalisation", "editeur", "Crêpes", "Krankenversicherung", "gingerbread", "pythonista", "mit",
]  # fmt: skip
HOSTS = ["python.org", "www.bread.example", "web-fonts.example", "news.example"]
GAPS = [0, 0, 0.5, 20, 600, 4000, 90_000, 2_000_000]  # seconds
START = 1_000_000_000
QUERY = {"user": "ada", "resource": "r", "title": "Python", "time": START, "given": [], "exclude": []}


def random_steps(rng, posts, queries):
    """Yields ("post", event) and ("query", fields), with the queries spread from first to last."""
    resources = [_resource(rng, number) for number in range(posts // 2 + 1)]
    moments = [posts * number // max(queries - 1, 1) for number in range(queries)]
    time, posted, tags = START, set(), []
    for moment in range(posts + 1):
        for _ in range(moments.count(moment)):
            yield "query", _query(rng, _favouring_first(rng, resources), time)
        if moment == posts:
            return
        time += rng.choice(GAPS)
        user, resource = rng.choice(USERS), _favouring_first(rng, resources)
        tags = _tags(rng, tags[:2] + resource["tags"])
        post = {"user": user, "resource": resource["address"], "tags": tags, "time": time}
        if (user, resource["address"]) not in posted:  # a later post only adds tags
            post |= _wording(rng, resource) | {"private": rng.random() < 0.15}
            post["time"] -= rng.choice([0, 0, 0, 0, 5000])
        posted.add((user, resource["address"]))
        yield "post", post


def uniform_steps(resources):
    """A tag that is always in the title and always adopted, which takes features to their caps."""
    for number in range(resources):
        post = {"resource": f"id {number}", "title": "Bread", "tags": ["bread"], "time": START}
        yield "post", post | {"user": "bob"}
        yield "post", post | {"user": "ada"}
    yield "query", QUERY


def _favouring_first(rng, choices):
    return choices[rng.randint(0, rng.randint(0, rng.randint(0, len(choices) - 1)))]


def _some(rng, choices, most):
    return [rng.choice(choices) for _ in range(rng.randint(0, most))]


def _resource(rng, number):
    path = "/".join(_some(rng, WORDS, 2)).replace(" ", "-")
    address = rng.choice([f"id {number}", f"https://{rng.choice(HOSTS)}/{path}/{number}"])
    return {"address": address, "title": " ".join(_some(rng, WORDS, 5)), "tags": _some(rng, TAGS, 4)}


def _tags(rng, likely):
    return [tag for tag in likely if rng.random() < 0.6] + _some(rng, TAGS, 1) + _some(rng, RARE, 4)


def _wording(rng, resource):
    fields = {"title": resource["title"], "text": " ".join(_some(rng, WORDS, 8))}
    return {field: value for field, value in fields.items() if rng.random() < 0.6}


def _query(rng, resource, time):
    return {
        "user": rng.choice([*USERS, "stranger"]),
        "resource": rng.choice([resource["address"]] * 4 + ["unseen"]),
        "time": time + rng.choice([-3000, 2e8, *GAPS]),
        "given": _some(rng, [*TAGS, "untried"], rng.choice([0, 2])),
        "exclude": _some(rng, TAGS, 2),
        **_wording(rng, resource),
    }
