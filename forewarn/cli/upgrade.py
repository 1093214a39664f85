"""`forewarn upgrade`."""

from pathlib import Path


def upgrade() -> None:
    """Bring this project up to the installed forewarn."""
    from forewarn.project.upgrade import upgrade_project

    print("\n".join(upgrade_project(Path())))
