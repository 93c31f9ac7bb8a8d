"""What a report says of a pipeline: what ran, where its scores come from, and what limits them."""

from typing import Any

import torch

from phaseloop.kernels.backend import runs_triton
from phaseloop.kernels.hop import LightPath
from phaseloop.optics.reconstruct import paths
from phaseloop.optics.scene import Scene
from phaseloop.solvers.canvas import trapped_light
from phaseloop.solvers.pipeline import Pipeline


def kernels(pipeline: Pipeline) -> dict[str, str]:
    device = pipeline.device
    return {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
        "transforms": "fused CUDA" if pipeline.solver.fused else "PyTorch",
        "pointwise": "Triton" if runs_triton(device) else "PyTorch",
    }


def evidence(pipeline: Pipeline) -> str:
    """Where a hologram's stack and score come from."""
    if pipeline.settings.solver != "citl":
        return "simulated"
    return "photographed (simulated table)" if pipeline.rig.simulation else "photographed"


def provenance(pipeline: Pipeline) -> dict[str, Any]:
    """The keys that every report of solving has."""
    keys: dict[str, Any] = {"kernels": kernels(pipeline)}
    if calibration := pipeline.calibration:
        fits = [calibration.laser(colour).model for colour in pipeline.rig.colours]
        keys |= {
            "calibration": str(calibration.folder),
            "models": [fitted and fitted.name for fitted in fits],
            "scores_are": evidence(pipeline),
        }
    return keys | {"rig": pipeline.rig.model_dump(mode="json", exclude_none=True)}


def limits(pipeline: Pipeline, scene: Scene) -> list[str]:
    """Notes on what limits the picture, in the rig or in the scene's depth."""
    notes, calibration = pipeline.targets.depth_notes(scene), pipeline.calibration
    colours = pipeline.rig.colours
    if calibration and (bare := [c for c in colours if not calibration.laser(c).model]):
        notes.append(
            f"{calibration.folder} has no model for {', '.join(bare)}, so the optics are "
            "taken as ideal there. Run `phaseloop calibrate` on it to finish."
        )
    return notes + list(dict.fromkeys(filter(None, map(_optics_note, paths(pipeline.known.rig)))))


def _optics_note(path: LightPath) -> str | None:
    if trapped_light(path) > 0.1:
        return (
            "With no iris and planes this near, unwanted light cannot leave the picture. That "
            "limits contrast and makes brightness follow the picture, so divide each laser's "
            "power by its brightness. An iris, or farther planes, removes the limit."
        )
    if path.resolution < 0.15:
        return (
            "A plane is so far that the SLM is too small to show fine detail there. Check that "
            "planes_mm is in millimetres."
        )
    if (
        len(path.distances) > 1
        and max(path.distances) - min(path.distances) < path.depth_of_focus / 4
    ):
        return (
            "The planes lie so close together that all are in focus at once. Check that planes_mm "
            "is in millimetres."
        )
    return None
