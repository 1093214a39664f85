"""The command line. Commands import their libraries late, so that --help is instant."""

import argparse
from collections.abc import Sequence
from contextlib import closing
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

import forewarn
from forewarn.core.errors import ForewarnError, friendly_exit
from forewarn.project.survey.hints import Hints
from forewarn.project.template import EXAMPLES

if TYPE_CHECKING:
    from forewarn.bundle.bundle import Bundle


def init(args: argparse.Namespace) -> None:
    from forewarn.project.create import create_project

    hints = Hints(**{own.name: getattr(args, own.name) for own in fields(Hints)})
    if args.example and hints != Hints():
        raise ForewarnError("An example has its own data and params. Give --example alone.")
    print("\n".join(create_project(args.directory, args.example, hints)))


def _bundle(args: argparse.Namespace) -> "Bundle":
    from forewarn.bundle.bundle import load_bundle

    bundle = load_bundle(args.model)
    told = {
        key: value for key in ("decimal", "day_first") if (value := getattr(args, key)) is not None
    }
    return replace(
        bundle, schema=replace(bundle.schema, read=bundle.schema.read.model_copy(update=told))
    )


def score(args: argparse.Namespace) -> None:
    from forewarn.service.batch import score_file

    print("\n".join(score_file(_bundle(args), args.file, args.out, args.repairs, args.new)))


def watch(args: argparse.Namespace) -> None:
    from forewarn.service.display import display_for
    from forewarn.service.watch import Watch

    bundle, path = _bundle(args), None if args.file == "-" else Path(args.file)
    with closing(display_for(args.json)) as display:
        monitor = Watch(bundle, path, display, args.repairs, args.new)
        if args.speed:
            monitor.replay(args.speed)
        else:
            monitor.follow(args.model, args.state, args.fresh, args.silence)


def review(args: argparse.Namespace) -> None:
    from forewarn.project.review.review import review_revisions

    text, regressed = review_revisions(args.base, args.rev)
    print(text)
    if regressed and args.fail_on_worse:
        raise SystemExit(1)


def upgrade(_: argparse.Namespace) -> None:
    from forewarn.project.upgrade import upgrade_project

    print("\n".join(upgrade_project(Path())))


def _positive(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError("it must be above 0")
    return float(text)


def _add_spelling_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("where a file is ambiguous").add_argument
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--day-first", action="store_const", const=True, help="01/02 is 1 February")
    add(
        "--month-first",
        action="store_const",
        const=False,
        dest="day_first",
        help="01/02 is 2 January",
    )


def _add_init_options(parser: argparse.ArgumentParser) -> None:
    add, source = parser.add_argument, parser.add_mutually_exclusive_group(required=True)
    add("directory", type=Path, metavar="DIR")
    source.add_argument("--example", choices=EXAMPLES, help="a ready-made project")
    source.add_argument("--data", type=Path, metavar="PATH", help="your file, or folder of files")
    add("--target", metavar="COL", help="the column of failures, or of remaining life")
    add("--failure", metavar="WORD", help="its word for a failure")
    add("--unit", metavar="COL", help="the column that names the machine")
    add("--time", metavar="COL", help="the column of times or cycles")
    add("--failures", type=Path, metavar="FILE", help="a failure or maintenance log")
    add("--run-to-failure", action="store_true", help="each machine fails at its last reading")
    add("--horizon", metavar="H", help="how far ahead to warn: 30 (cycles) or 24h")
    add("--signal", metavar="COL", help="a process signal to forecast")
    add("--limit", type=float, metavar="X", help="the value that it must not pass")
    add("--test", type=Path, metavar="PATH", help="test data, instead of holding rows out")
    add("--test-remaining", type=Path, metavar="FILE", help="life left after each test machine")
    _add_spelling_options(parser)


def _add_model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--model",
        type=Path,
        default=Path("models/model.forewarn"),
        metavar="PATH",
        help="the bundle",
    )
    add("--repairs", type=Path, metavar="FILE", help="machines, and when they were back as new")
    add("--new", action="store_true", help="machines that the model does not know start as new")
    _add_spelling_options(parser)


def _add_score_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a file, or a folder of files")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help=".csv or .parquet")
    _add_model_options(parser)


def _add_watch_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a growing CSV, or - for standard input")
    add("--json", action="store_true", help="print one line for each reading")
    add("--speed", type=_positive, metavar="X", help="replay a recording X times as fast, then end")
    add("--state", type=Path, metavar="DIR", help="where to remember machines (default: .forewarn)")
    add("--fresh", action="store_true", help="forget what an earlier run remembered")
    add("--silence", type=_positive, metavar="SECONDS", help="say when nothing comes for this long")
    _add_model_options(parser)


def _add_review_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("base", metavar="BASE", help="a commit, branch or DVC experiment")
    add("rev", metavar="REV", nargs="?", help="another (default: the workspace)")
    add("--fail-on-worse", action="store_true", help="exit with 1 on a real regression")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="forewarn", description=forewarn.__doc__)
    parser.add_argument("--version", action="version", version=forewarn.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command, purpose, add_options in [
        (init, "make a project from your data or an example", _add_init_options),
        (score, "score a file with the frozen model", _add_score_options),
        (watch, "follow live readings", _add_watch_options),
        (review, "tell whether a change is better, worse or within noise", _add_review_options),
        (upgrade, "bring this project up to the installed forewarn", lambda _: None),
    ]:
        own = commands.add_parser(command.__name__, help=purpose, description=purpose)
        own.set_defaults(command=command)
        add_options(own)
    args = parser.parse_args(arguments)
    with friendly_exit():
        args.command(args)
