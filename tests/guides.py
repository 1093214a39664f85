"""The commands in the docs."""

import re

from tests.project import ROOT


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"))


def follow(project, page, without=None):
    """Runs the page's shell blocks in one shell, and returns what they print."""
    lines = "".join(blocks(page, "sh")).splitlines()
    script = "\n".join(line for line in lines if line != without)
    return project.call("bash", "-e", "-c", script).stdout
