"""`tagrec evaluate`."""

from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Context, Option

from tagrec.cli.options import RANKING, Json, reads_files, settings_of, with_settings
from tagrec.cli.terminal import print_table, printable, tracked
from tagrec.domain.errors import InvalidError

if TYPE_CHECKING:
    from tagrec.metrics.answers import Lead, Metrics
    from tagrec.readers import ReadOptions

MEASURES = {"f1_plus": "F1+", "f1_at_5": "F1@5", "auc": "AUC", "ap": "AP", "ndcg": "NDCG"}
LAST_POST_MEASURES = MEASURES | {"precision_of_5": "P@5", "recall_at_5": "R@5", "f1_of_means_at_5": "F1(P,R)"}


class Protocol(StrEnum):
    PREQUENTIAL = "prequential"
    LAST_POST = "last-post"


def _checked_share(share: float) -> float:
    if not 0 < share <= 1:
        raise BadParameter(f"give a share above 0 and at most 1, such as 0.2 for a fifth, not {share:g}")
    return share


@with_settings(*RANKING)
@reads_files
def evaluate(
    context: Context,
    reading: "ReadOptions",
    file: Path,
    protocol: Annotated[
        Protocol, Option(help="Score every post before learning from it, or hold out each user's latest.")
    ] = Protocol.PREQUENTIAL,
    last: Annotated[
        float,
        Option(
            metavar="SHARE",
            callback=_checked_share,
            help="Learn from the whole file, but report only on this share at its end, such as 0.2.",
        ),
    ] = 1.0,
    json: Json = False,
    predictions: Annotated[
        Path | None, Option(help="Write each scored post's rankings to this file.")
    ] = None,
) -> None:
    """Score the models on the posts of FILE, in memory."""
    import msgspec

    from tagrec.cli.file_import import events_of
    from tagrec.evaluation.last_post import last_post
    from tagrec.evaluation.replay import replay, start_of_last

    settings, events = settings_of(context), events_of([file], reading)
    if predictions and predictions.exists() and file.exists() and predictions.samefile(file):
        raise InvalidError("--predictions would overwrite the file that is being read")
    start = start_of_last(last, len(events))
    with ExitStack() as files:

        def write(index: int, rankings: dict[str, list[str]]) -> None:
            output.write(msgspec.json.encode({"index": index, "rankings": rankings}) + b"\n")

        if predictions:
            output = files.enter_context(predictions.open("wb"))
        report = write if predictions else None
        if protocol is Protocol.LAST_POST:
            metrics = last_post(settings, events, report, tracked, start=start)
        else:
            metrics = replay(settings, tracked("Scoring", events, len(events)), report, start=start)
    scope = f", in the last {len(events) - start:,} of {len(events):,} events" if start else ""
    if json:
        print(msgspec.json.encode(metrics).decode())
        return
    if protocol is Protocol.LAST_POST:
        print(f"{metrics['posts']:,} posts held out{scope}\n")
        _print_means(metrics, LAST_POST_MEASURES)
    else:
        print(f"{metrics['posts']:,} posts scored, {metrics['duplicates']:,} duplicates{scope}\n")
        _print_means(metrics, MEASURES)
    _print_leads(metrics)


def _print_means(metrics: "Metrics", measures: dict[str, str]) -> None:
    rows = ([name, *(f"{means[key]:.3f}" for key in measures)] for name, means in metrics["models"].items())
    print_table(("model", *measures.values()), rows)


def _print_leads(metrics: "Metrics") -> None:
    from tagrec.metrics.scoreboard import FEWEST_FOR_AN_INTERVAL

    first, *others = metrics["models"]
    if leads := metrics["leads"]:
        print(f"\nLead of {printable(first)} in F1+, on the same posts")
        print_table(("over", "mean", "95% interval", "verdict"), map(_lead_row, leads), left=(0, 3))
    elif others:
        print(f"\nToo few posts to compare the models: that takes {FEWEST_FOR_AN_INTERVAL}.")


def _lead_row(lead: "Lead") -> tuple[str, ...]:
    low, high = lead["low"], lead["high"]
    verdict = "real lead" if low > 0 else "behind" if high < 0 else "too close to call"
    return lead["over"], f"{lead['mean']:+.3f}", f"{low:+.3f} to {high:+.3f}", verdict
