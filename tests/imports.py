"""Which of the library's files a module runs, read from its import statements."""

import ast
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parent.parent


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
