"""Which of the library's files each stage runs. Run this file to write them into dvc.yaml."""

import ast
import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parent.parent
_WHOLE = {"forewarn/core", "forewarn/read", "forewarn/report"}


def _statements(node):
    for child in ast.iter_child_nodes(node):
        if not (isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING"):
            yield child
            yield from _statements(child)


@cache
def imported_by(path):
    names = set()
    for node in _statements(ast.parse((ROOT / path).read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    stems = [name.replace(".", "/") for name in names if name.startswith("forewarn")]
    files = [f"{stem}{end}" for stem in stems for end in (".py", "/__init__.py")]
    # A package's __init__ holds only a docstring, except the top one.
    return {
        file
        for file in files
        if (ROOT / file).is_file() and (file == "forewarn/__init__.py" or "__init__" not in file)
    }


def run_by(path):
    found, waiting = set(), [path]
    while waiting:
        new = imported_by(waiting.pop()) - found
        found |= new
        waiting += new
    return found


def library_deps(stage):
    """As dvc.yaml lists them: a folder stands for its modules when all of them run."""
    files = run_by(f"stages/{stage}.py")
    for folder in sorted((ROOT / "forewarn").rglob("__init__.py"), key=lambda p: len(p.parts))[1:]:
        modules = {own.relative_to(ROOT).as_posix() for own in folder.parent.rglob("[!_]*.py")}
        name = folder.parent.relative_to(ROOT).as_posix()
        # Nearly every stage runs nearly all of these, and the report's folder holds its template.
        if modules <= files or (name in _WHOLE and modules & files):
            files = files - modules | {name}
    return sorted(files)


def pipeline_with_true_deps():
    def listed(match):
        deps = "".join(f"      - {dep}\n" for dep in library_deps(match[2]))
        return match[1] + deps

    pattern = r"( +- stages/(\w+)\.py\n)(?: +- forewarn/.*\n)*"
    return re.sub(pattern, listed, (ROOT / "dvc.yaml").read_text("utf-8"))


if __name__ == "__main__":
    (ROOT / "dvc.yaml").write_text(pipeline_with_true_deps(), "utf-8")
