"""`forewarn watch`: the engine in a terminal or a pipe."""

from forewarn.service.display import Display
from forewarn.service.engine import Answer, Engine
from forewarn.service.following import Follower
from forewarn.service.opening import Deployment, running_engine
from forewarn.service.tables import TableFiles
from forewarn.sources.live.opening import SourceOptions, open_source
from forewarn.sources.live.text import TextSource

_UNSHOWN = "unshown answers"


def watch(
    deployment: Deployment,
    options: SourceOptions,
    display: Display,
    tables: TableFiles | None = None,
    silence: float | None = None,
) -> None:
    """Follows the source until it ends or the user stops it."""
    bundle = deployment.bundle
    source = open_source(options, bundle.schema, bundle.run_in)
    with running_engine(deployment, options, display.say) as engine:
        if isinstance(source, TextSource):
            engine.database.skip_disk_flushes()
        follower = Follower(engine, source, tables, silence)
        try:
            _show([Answer(*pair) for pair in engine.database.note(_UNSHOWN, [])], engine, display)
            for delivery in follower.deliveries():
                follower.tick()
                # Answers are stored until they are shown, so that a kill in between loses none.
                with engine.working():
                    if answers := engine.take(delivery, source):
                        engine.database.set_note(_UNSHOWN, answers)
                _show(answers, engine, display)
        finally:
            display.finish(engine)


def _show(answers: list[Answer], engine: Engine, display: Display) -> None:
    display.show(answers, engine)
    if answers:
        engine.database.set_note(_UNSHOWN, [])
