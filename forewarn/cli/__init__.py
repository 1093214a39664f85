"""The command line, with one module for each command.

A command imports its libraries when it runs, so that --help is instant.
"""

from collections.abc import Callable, Sequence
from typing import Annotated

import typer

import forewarn
from forewarn.cli import compare, feedback, init, plan, review, score, serve, upgrade, watch
from forewarn.core.errors import friendly_exit

COMMANDS: list[Callable[..., None]] = [
    init.init,
    score.score,
    plan.plan,
    watch.watch,
    serve.serve,
    feedback.feedback,
    compare.compare,
    review.review,
    upgrade.upgrade,
]


def _show_version(asked: bool) -> None:
    if asked:
        print(forewarn.__version__)
        raise typer.Exit


def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Predictive maintenance as a DVC pipeline."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command. It returns on success, and raises SystemExit otherwise."""
    app = typer.Typer(
        callback=_program,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # plain help reads the same in any console, and spares an import
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for command in COMMANDS:
        app.command()(command)
    with friendly_exit():
        try:
            typer.main.get_command(app).main(arguments, prog_name="forewarn")
        except SystemExit as ended:
            if ended.code:
                raise
