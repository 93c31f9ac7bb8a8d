from pathlib import Path

import numpy as np
import pytest
import torch

from phaseloop import Scene, Settings, load_rig, solve
from phaseloop.benchmark import operations, plain
from phaseloop.benchmark.workload import Workload
from tests.support.reference import error
from tests.support.samples import RGB_NM, make_rig, noise, phaseloop, report, save, write_rig


def test_the_table_has_every_row_and_the_quality_that_solve_gives(tmp_path, capsys):
    rig = write_rig(tmp_path / "r.toml", wavelengths_nm=RGB_NM)
    picture = save(tmp_path / "a.png", noise(6, 8, 3))
    options = "--iterations", 3, "--seconds", 0, "--rig", rig, "-o", tmp_path / "out"
    assert phaseloop("bench", picture, *options) == 0
    rows, table = report(tmp_path / "out")["rows"], (tmp_path / "out/table.md").read_text()
    assert len(rows) == 8 and table in capsys.readouterr().out
    assert all(row["name"] in table and row["seconds"] > 0 for row in rows)
    psnr = np.mean(solve(Scene.read(picture), load_rig(rig), Settings(iterations=3)).score.psnr_db)
    assert [row["psnr_db"] for row in rows[4:6]] == pytest.approx([psnr, psnr], abs=0.01)


@pytest.mark.parametrize("options", ["--iterations -1", "--depth-unit m", "none.png"])
def test_bad_options_are_refused_before_any_timing(tmp_path, options):
    assert phaseloop("bench", *options.split(), "--rig", "small", "-o", tmp_path / "out") == 2
    assert not Path(tmp_path, "out").exists()


def test_the_peer_does_the_same_work():
    workload = Workload(make_rig(), Settings())
    ours = operations.propagation(workload)()
    torch.manual_seed(0)
    hop, field = operations.propagation_hop(workload), operations.random_field(workload)
    assert error(plain.plain_propagation(hop, field)(), ours) < 0.02
