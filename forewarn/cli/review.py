"""`forewarn review`."""

from typing import Annotated

from typer import Argument, Exit, Option


def review(
    base: Annotated[str, Argument(metavar="BASE", help="A commit, branch or DVC experiment.")],
    rev: Annotated[
        str | None, Argument(metavar="REV", help="Another (default: the workspace).")
    ] = None,
    fail_on_worse: Annotated[
        bool, Option("--fail-on-worse", help="Exit with 1 on a real regression.")
    ] = False,
) -> None:
    """Tell whether a change is better, worse or within noise."""
    from forewarn.project.review.review import review_revisions

    text, regressed = review_revisions(base, rev)
    print(text)
    if regressed and fail_on_worse:
        raise Exit(1)
