"""Why a tag is suggested, in words. Every reason is a fact of the context, which only its user sees."""

from collections.abc import Mapping

from tagrec.evidence import meaning
from tagrec.evidence.context import Context
from tagrec.evidence.features import STARTING_WEIGHTS
from tagrec.evidence.source import Evidence, Finding
from tagrec.evidence.sources import SOURCES

MOST_REASONS = 3
FEATURES_BY_REASON = {**STARTING_WEIGHTS, "meaning": meaning.OF_POST}


def counted_reasons(context: Context, tag: int) -> dict[str, str]:
    """What the windows say, whichever model is asked."""
    return {name: text for source in SOURCES for name, text in source.counted_reasons(context, tag).items()}


def strongest_reasons(
    context: Context, evidence: Evidence, row: int, pulls: Mapping[str, float], similar_title: str
) -> list[str]:
    """`pulls` is what each feature added to that candidate's log odds."""
    found = counted_reasons(context, evidence.tags.item(row))
    for source, totals in zip(SOURCES, evidence.totals, strict=True):
        found |= source.reasons(context, Finding(row, evidence.features[row], totals))
    if evidence.meaning is not None:
        found |= meaning.reasons(
            evidence.meaning[row], similar_title, has_title=bool(context.details.get("title"))
        )
    strength = {reason: sum(pulls[feature] for feature in FEATURES_BY_REASON[reason]) for reason in found}
    ordered = sorted(found, key=strength.__getitem__, reverse=True)[:MOST_REASONS]
    return [found[reason] for reason in ordered if strength[reason] > 0 or reason == ordered[0]]
