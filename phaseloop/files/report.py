"""Writes a run's report: `report.json` for programs, and `report.html` for people."""

from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

from phaseloop.files.output import write_atomically, write_json


def write_report(
    folder: Path, title: str, data: dict[str, Any], pictures: Mapping[str, str]
) -> None:
    """`pictures` maps the names of files in the folder to their captions."""
    write_json(folder / "report.json", data)
    source = resources.files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    page = jinja2.Template(source, autoescape=True).render(
        title=title, data=data, pictures=pictures
    )
    write_atomically(folder / "report.html", page.encode(errors="replace"))
