"""The tag experiment's measures as means and paired tests, and those as tables and figures."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.stats import wilcoxon

from tagrec.evaluation.experiments.report import Figure, Report, Table
from tagrec.evaluation.experiments.tags import AVAILABLE, Outcome, Variant
from tagrec.kernels import Floats
from tagrec.metrics.measures import Measures

PAPER_REFERENCE = "mptru"
MEASURES = {"f1_plus": "F1+", "auc": "AUC", "ap": "AP", "ndcg": "NDCG"}
SEGMENTS = {"all": "all test posts", "new_resource": "new resources", "known_resource": "known resources"}
# Each step that the paper found to help, and what its best model adds to the tie-break alone.
STEPS = ("tu", "tr"), ("tru", "tu"), ("trutr", "tru"), ("trutr", "recent")
DECIMALS = 12  # so that differences tie which are equal but for rounding

Findings = dict[str, Any]


def findings(outcome: Outcome, seed: int, against: str | None = None) -> Findings:
    """What `--json` prints. `against` replaces the paper's reference. A segment without posts is left out."""
    reference = against or PAPER_REFERENCE
    known = np.array(outcome.known_resource)
    columns = [Measures._fields.index(name) for name in MEASURES]
    values = {variant: np.array(rows)[:, columns] for variant, rows in outcome.measures.items()}
    segments = {
        segment: _segment({variant: rows[chosen] for variant, rows in values.items()}, reference)
        for segment, chosen in zip(SEGMENTS, (known | ~known, ~known, known), strict=True)
        if chosen.any()
    }
    return {"data": outcome.data, "seed": seed, "segments": segments} | (
        {"against": against} if against else {}
    )


def _segment(values: dict[Variant, Floats], reference: str) -> Findings:
    largest = {variant.model: rows for variant, rows in values.items()}  # sizes come in rising order

    def reference_at(size: int | None) -> Floats:
        """Where both models have an N, they meet at the same one."""
        return values.get(Variant(reference, size), largest[reference])

    return {
        "posts": len(largest[reference]),
        "results": [
            {**variant._asdict(), "means": _means(rows), **_compared(rows, reference_at(variant.size))}
            for variant, rows in values.items()
        ],
        "steps": [
            {"model": model, "over": rival, **_compared(largest[model], largest[rival])}
            for model, rival in STEPS
            if model in largest and rival in largest
        ],
    }


def _means(rows: Floats) -> dict[str, float]:
    return dict(zip(MEASURES, rows.mean(axis=0).tolist(), strict=True))


def _compared(mine: Floats, theirs: Floats) -> Findings:
    differences = (mine - theirs).round(DECIMALS)
    return {"lead": _means(differences), "p": dict(zip(MEASURES, map(_p_value, differences.T), strict=True))}


def _p_value(differences: Floats) -> float:
    """Wilcoxon's signed-rank test, two-sided, by the normal approximation. It ignores equal pairs."""
    return float(wilcoxon(differences, method="approx").pvalue) if differences.any() else 1.0


def report(found: Findings, source: str) -> Report:
    data, segments = found["data"], found["segments"]
    against = found.get("against")
    reference = against or PAPER_REFERENCE
    paragraphs = [
        f"{source}, after cleaning: {', '.join(f'{count:,} {name}' for name, count in data.items())}.",
        f"{segments['all']['posts']:,} test posts (seed {found['seed']}), each ranked from the posts before"
        " it, by the protocol of Quevedo et al.",
    ]
    if against:
        paragraphs.append(f"The other models are tested against {against}.")
    tables = [
        table for name, segment in segments.items() for table in _tables(SEGMENTS[name], segment, reference)
    ]
    figures = [figure for name, segment in segments.items() for figure in _figures(SEGMENTS[name], segment)]
    curves = [_as_table(figure) for figure in _figures(SEGMENTS["all"], segments["all"])]
    if against:
        figures = [_with_reference_marked(figure, against) for figure in figures]
    return Report("Ranking tags", paragraphs, tables + curves, figures)


def _tables(label: str, segment: Findings, reference: str) -> Iterator[Table]:
    largest = {result["model"]: result for result in segment["results"]}.values()
    yield Table(
        f"Table 1, {label} ({segment['posts']:,})",
        ("model", "N", *MEASURES.values()),
        [
            (one["model"], str(one["size"] or ""), *(f"{mean:.3f}" for mean in one["means"].values()))
            for one in largest
        ],
    )
    pairs = [one | {"over": reference} for one in largest if one["model"] != reference]
    pairs += [step for step in segment["steps"] if step["over"] != reference]  # the others are there already
    if pairs:
        yield Table(
            f"Paired Wilcoxon tests, {label}",
            ("lead of", *(heading for name in MEASURES.values() for heading in (name, "p"))),
            [(f"{pair['model']} over {pair['over']}", *_leads(pair)) for pair in pairs],
            "Mean differences. Each p is two-sided, and not corrected for the number of tests.",
        )


def _leads(pair: Findings) -> Iterator[str]:
    for name in MEASURES:
        yield f"{pair['lead'][name]:+.3f}"
        yield f"{pair['p'][name]:.2g}"


def _figures(label: str, segment: Findings) -> Iterator[Figure]:
    """A model without an N is a level line."""
    means = {(one["model"], one["size"]): one["means"] for one in segment["results"]}
    sizes = sorted({size for _, size in means if size})
    for name, heading in MEASURES.items() if sizes else ():
        lines = {
            model: (sizes, [(means.get((model, size)) or means[model, None])[name] for size in sizes])
            for model, _ in means
        }
        yield Figure(f"Figure 1, {heading} against N, {label}", "N", heading, lines)


def _with_reference_marked(figure: Figure, reference: str) -> Figure:
    lines = {
        f"{model} (reference)" if model == reference else model: line for model, line in figure.lines.items()
    }
    return figure._replace(lines=lines)


def _as_table(figure: Figure) -> Table:
    sizes, _ = next(iter(figure.lines.values()))
    lines = ((model, means) for model, (_, means) in figure.lines.items() if model in AVAILABLE)
    rows = [(model, *(f"{mean:.3f}" for mean in means)) for model, means in lines]
    return Table(figure.title, ("model", *map(str, sizes)), rows)
