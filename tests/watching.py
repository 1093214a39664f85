"""`forewarn watch` as a process whose output a test can wait for."""

import json
import subprocess
from contextlib import contextmanager
from threading import Timer

from tests.project import environment


class Watching:
    def __init__(self, process):
        self.process = process

    def rows(self, count):
        return [json.loads(self.process.stdout.readline()) for _ in range(count)]

    def hears(self, words):
        return any(words in line for line in self.process.stderr)


@contextmanager
def watching(project, path, *options, model=None):
    """Ends with a kill, which leaves the monitor no time to save."""
    model, pipe = model or project / "models/model.forewarn", subprocess.PIPE
    command = ["forewarn", "watch", path, "--json", "--model", model, *options]
    with subprocess.Popen(
        command, cwd=path.parent, env=environment(), stdout=pipe, stderr=pipe, encoding="utf-8"
    ) as process:
        (deadline := Timer(120, process.kill)).start()
        try:
            yield Watching(process)
        finally:
            deadline.cancel()
            process.kill()


def append(path, *lines):
    with path.open("a", encoding="utf-8") as file:
        file.writelines(lines)
