"""The manual's commands and examples run on a tiny simulated table, and its links hold."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
import typer

from phaseloop.cli import app
from phaseloop.models.model import Recipe
from phaseloop.models.physical import Physical
from tests.support.samples import phaseloop, save, scene, table_options, write_rig, write_video

ROOT = Path(__file__).parents[1]
README, PAGES = ROOT / "README.md", sorted((ROOT / "docs").glob("*.md"))
UNATTENDED = {"align": "--seconds 0", "show": "--seconds 0", "bench": "--seconds 0"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("phaseloop ")]


def test_the_readme_and_the_python_page_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Physical, "recipe", lambda model: Recipe(0.04, 50))  # a short fit
    picture = (255 * scene().picture.clamp(0, 1).sqrt()).byte().numpy()
    depth = (1000 / scene().depth.clamp(0.1, 2)).numpy().astype(np.uint16)
    save(Path("photo.png"), picture), save(Path("depth.png"), depth)
    write_video(Path("video.mkv"), [picture] * 3).rename("video.mp4")
    write_video(Path("depth.mkv"), [depth] * 3)
    for name, *arguments in commands(README):
        assert phaseloop(name, *arguments, *UNATTENDED.get(name, "").split()) == 0, name
        if name == "init":  # the reader's edit
            write_rig(Path("rig.toml"), **table_options())
    names = {}
    for code in blocks(README, "python") + blocks(ROOT / "docs/python.md", "python"):
        exec(code, names)
    assert names["flow"].shape[2] == 3 and names["telemetry"].frames > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_other_commands_have_the_options_that_are_shown(page):
    for arguments in commands(page):
        command = typer.main.get_command(app)
        while arguments and arguments[0] in getattr(command, "commands", ()):
            command, arguments = command.commands[arguments[0]], arguments[1:]
        assert command.make_context(command.name, arguments).params


@pytest.mark.parametrize(
    "page", [README, ROOT / "CHANGELOG.md", *PAGES], ids=lambda page: page.stem
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)#?([\w-]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize(
    "example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem
)
def test_the_examples_run(example, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(example), run_name="__main__")
    assert any(character.isdigit() for character in capsys.readouterr().out)
