"""`tagrec experiment tags`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from tagrec.cli.experiment_output import ReportPath, check_writable, present
from tagrec.cli.options import Json, reads_files, settings_of
from tagrec.cli.terminal import tracked
from tagrec.domain.errors import InvalidError

if TYPE_CHECKING:
    from tagrec.readers import ReadOptions

MODELS = "mpt,mptr,mptu,mptru,tr,tu,tru,trutr,recent,fusion"
SIZES = ",".join(map(str, range(500, 5001, 500)))


@reads_files
def tags(
    context: Context,
    reading: "ReadOptions",
    file: Path,
    models: Annotated[str, Option(help="With commas between; your own as module:Class.")] = MODELS,
    against: Annotated[
        str | None,
        Option(
            metavar="MODEL", help="Test the others against this one, which always runs.  [default: mptru]"
        ),
    ] = None,
    sizes: Annotated[str, Option(help="The values of N: the posts that a paper model learns from.")] = SIZES,
    test_posts: Annotated[int, Option(min=1, help="How many posts to test on.")] = 1000,
    seed: Annotated[int, Option(min=0, help="Chooses the test posts.")] = 0,
    json: Json = False,
    report: ReportPath = None,
) -> None:
    """Run the tag experiment of Quevedo et al. on FILE."""
    from tagrec.cli.file_import import events_of
    from tagrec.evaluation.experiments import tags_findings
    from tagrec.evaluation.experiments.tags import run

    # A site's tag rules would bind some models and not others.
    settings, rising = settings_of(context, blocked_tags=(), allowed_tags=()), _sizes(sizes)
    reference = tags_findings.PAPER_REFERENCE if against is None else against
    with_reference = tuple(dict.fromkeys((*settings.models, reference)))
    settings = settings.model_copy(update={"models": with_reference})
    check_writable(report, file)
    events = events_of([file], reading)
    outcome = run(settings, events, test_posts=test_posts, seed=seed, sizes=rising, track=tracked)
    found = tags_findings.findings(outcome, seed, against)
    present(found, tags_findings.report(found, file.name), json=json, path=report)


def _sizes(listed: str) -> list[int]:
    sizes = [size.strip() for size in listed.split(",")]
    if not all(size.isdecimal() and int(size) for size in sizes):
        raise InvalidError(f"--sizes takes whole numbers above 0, such as 500,1000, not {listed!r}")
    return sorted(set(map(int, sizes)))
