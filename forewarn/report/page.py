"""The sections as one HTML page."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from forewarn.core import params
from forewarn.presentation.section import Section


def render(
    head: params.Report, sections: list[Section], skipped: dict[str, str], has_model: bool
) -> str:
    """The first section leads. `skipped` gives, by title, why an analysis has no section."""
    environment = Environment(
        loader=PackageLoader("forewarn.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html.jinja").render(
        head=head, sections=sections, skipped=skipped, has_model=has_model
    )
