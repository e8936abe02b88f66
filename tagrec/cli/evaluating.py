"""`tagrec evaluate`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from tagrec.cli.options import Json, Models, Window, settings_of
from tagrec.cli.terminal import print_table, tell, tracked
from tagrec.errors import InvalidError

MEASURES = {"f1_plus": "F1+", "f1_at_5": "F1@5", "auc": "AUC", "ap": "AP", "ndcg": "NDCG"}


def evaluate(
    context: Context,
    file: Path,
    models: Models = None,
    window: Window = None,
    json: Json = False,
    predictions: Annotated[
        Path | None, Option(help="Write each scored post's rankings to this file.")
    ] = None,
) -> None:
    """Score each post of FILE before learning from it, in memory."""
    import msgspec

    from tagrec.readers import read_events
    from tagrec.replay import replay

    settings, events = settings_of(context), read_events(file, report=tell)
    if predictions and predictions.exists() and file.exists() and predictions.samefile(file):
        raise InvalidError("--predictions would overwrite the file that is being read")
    with ExitStack() as files:

        def write(index: int, rankings: dict[str, list[str]]) -> None:
            output.write(msgspec.json.encode({"index": index, "rankings": rankings}) + b"\n")

        if predictions:
            output = files.enter_context(predictions.open("wb"))
        metrics = replay(settings, tracked("Scoring", events, len(events)), write if predictions else None)
    if json:
        print(msgspec.json.encode(metrics).decode())
    else:
        _print_metrics(metrics)


def _print_metrics(metrics: dict[str, Any]) -> None:
    print(f"{metrics['posts']:,} posts scored, {metrics['duplicates']:,} duplicates\n")
    rows = ([name, *(f"{means[key]:.3f}" for key in MEASURES)] for name, means in metrics["models"].items())
    print_table(("model", *MEASURES.values()), rows)
