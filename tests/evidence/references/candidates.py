"""The rough score, or *promise*, by which candidates are chosen from all tags in sight."""

from tests.evidence.references import everyone, given, mentions, own, resource, variants, words
from tests.evidence.references.shares import curve

CANDIDATES, SURE_SEEDS = 64, 16
PROMISING = own, resource, words, everyone, given, mentions


def promises(scene):
    """The promise of each tag in sight that may be suggested."""
    in_sight = {tag for posts in scene.windows for post in posts for tag in post.tags} | {*scene.spelled}
    summed = {tag: sum(source.promise(scene, tag) for source in PROMISING) for tag in in_sight}
    return {
        tag: promise
        for tag, promise in variants.promoted(scene, summed).items()
        if tag not in scene.barred and (tag in scene.allowed or not scene.allowed)
    }


def chosen(scene, promises):
    """The first tags that the words spell, and then the most promising."""
    sure = scene.spelled[:SURE_SEEDS]
    return sorted(promises, key=lambda tag: (tag in sure, promises[tag]), reverse=True)[:CANDIDATES]


def features(scene, candidates):
    for promise in candidates.values():
        yield {"bias": 1, "promise": curve(promise, 0.02) / 1.5}
