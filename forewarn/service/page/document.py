"""The page as one HTML document, with its style and scripts inside it."""

import base64
import gzip
import json
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

_SCRIPTS = ("format", "dom", "source", "chart", "alarms", "fleet", "machine", "app")


@cache
def live_page() -> str:
    """The page that `serve` answers with. It holds no data, and asks the API for all of it."""
    return _document("")


def saved_page(
    status: Mapping[str, Any],
    machines: list[dict[str, Any]],
    histories: Iterable[Mapping[str, Any]],
) -> str:
    """A page that holds the API's answers itself. `histories` are in the order of `machines`.

    Each history is packed apart, and unpacked only when its machine is opened.
    """
    packed = [
        base64.b64encode(gzip.compress(_json(history).encode(), 6, mtime=0)).decode()
        for history in histories
    ]
    # With no "<" in it, no name or note can end the element.
    saved = _json({"status": status, "machines": machines, "histories": packed})
    text = saved.replace("<", "\\u003c")
    return _document(f'<script type="application/json" id="saved">{text}</script>')


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def _document(saved: str) -> str:
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    head, body, end = _asset("page.html").split("<!-- inserted -->")
    style = _asset("page.css")
    return f'{head}<style>{style}</style>{body}{saved}<script type="module">{script}</script>{end}'


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")
