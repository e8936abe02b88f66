"""Near-duplicates: tags of one family, of which the user has some and others have the rest."""

from tests.evidence.references import own, resource
from tests.evidence.references.scene import family_of


def promoted(scene, promises):
    """A tag of the user's is at least as promising as anyone's near-duplicate of it.

    Where the user has several of one family, only the one that they used longest ago gains.
    """
    own_tags, raised = own.tags(scene), dict(promises)
    gaining = {family_of(tag): tag for tag in own_tags}
    for foreign in promises.keys() - own_tags:
        if tag := gaining.get(family_of(foreign)):
            raised[tag] = max(raised[tag], promises[foreign])
    return raised


def go_together(scene, one, other):
    """At least three of the posts in sight have both, and a third of those with the rarer one."""
    posts = {id(post): post for window in scene.windows for post in window}.values()
    each = [sum(tag in post.tags for post in posts) for tag in (one, other)]
    both = sum(one in post.tags and other in post.tags for post in posts)
    return both >= 3 and 3 * both >= min(each)


def features(scene, candidates):
    own_tags, given_families = set(own.tags(scene)), set(map(family_of, scene.given))
    for tag in candidates:
        relatives = [other for other in candidates if family_of(other) == family_of(tag)]
        foreign, used = [other for other in relatives if other not in own_tags], tag in own_tags
        yield {
            "has_own_variant": not used and not own_tags.isdisjoint(relatives),
            "variant_offered": used * max((resource.share(scene, other) for other in foreign), default=0),
            "variant_given": family_of(tag) in given_families,
        }
