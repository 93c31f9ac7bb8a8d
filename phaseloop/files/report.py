"""Writes a run's report: `report.json` for programs, and `report.html` for people."""

from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

from phaseloop.files.output import write_atomically, write_json


def write_report(
    folder: Path, title: str, data: dict[str, Any], pictures: Mapping[str, str], text: str = ""
) -> None:
    """`pictures` has the captions of files in the folder, by name. `text` is shown as it is."""
    write_json(folder / "report.json", data)
    source = resources.files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    page = jinja2.Template(source, autoescape=True).render(
        title=title, data=data, pictures=pictures, text=text
    )
    write_atomically(folder / "report.html", page.encode(errors="replace"))
