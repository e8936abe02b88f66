"""The candidate tags of a context, and the evidence for each. `fusion` and `river` both learn from it."""

from typing import NamedTuple

import numpy as np

from tagrec.kernels import NO_IDS, Ints
from tagrec.models.base import Context
from tagrec.models.evidence.features import Wording, describe
from tagrec.models.evidence.gather import Sight, Totals, gather
from tagrec.models.evidence.pool import Records
from tagrec.windows import COUNT


class Evidence(NamedTuple):
    tags: Ints  # the most promising first
    features: Records
    totals: Totals


def evidence_of(context: Context) -> Evidence:
    """Worked out once for a context, however many models rank it and learn from it."""
    if context.evidence is None:
        context.evidence = _work_out(context)
    evidence: Evidence = context.evidence
    return evidence


def _work_out(context: Context) -> Evidence:
    text = context.wording
    histories = context.user_window, context.resource_window, context.everyone_window
    sight = Sight(
        context.time,
        *histories,
        np.concatenate(context.word_windows) if context.word_windows else NO_IDS,
        text.word_ids,
        text.word_weights,
        text.phrases,
        context.snapshot,
        context.seeds,
        context.given,
    )
    totals = gather(sight, context.restriction)
    sizes = histories[0][COUNT], histories[1][COUNT], histories[2][COUNT]
    uses, shapes = context.look_up(context, totals.tags.tolist())
    wording = Wording(
        text.word_ids, text.word_places, text.word_weights, text.phrases, text.phrase_places, text.starts
    )
    return Evidence(totals.tags, describe(totals, sizes, uses, shapes, wording, context.given), totals)
