"""The pictures that commands leave in their output folder. Each function returns their captions."""

from pathlib import Path

import torch
from torch import Tensor

from phaseloop.files import plots
from phaseloop.files.output import write_atomically
from phaseloop.files.png import write_png
from phaseloop.optics.views import to_srgb
from phaseloop.rig import Rig
from phaseloop.solvers import remarks
from phaseloop.solvers.pipeline import Hologram, Pipeline


def plane_label(rig: Rig, plane: int) -> str:
    return f"plane {plane}: {rig.optics.planes_diopters[plane]:g} D"


def write_focal_stack(
    folder: Path, stack: Tensor, rig: Rig, evidence: str = "Simulated"
) -> dict[str, str]:
    views = [to_srgb(planes).cpu().numpy() for planes in stack.unbind(1)]
    labels = [plane_label(rig, plane) for plane in range(rig.plane_count)]
    write_atomically(folder / "focal_stack.png", plots.contact_sheet(views, labels))
    return {"focal_stack.png": f"{evidence}, focused at each plane"}


def write_hologram_views(folder: Path, hologram: Hologram, pipeline: Pipeline) -> dict[str, str]:
    target, rig, evidence = hologram.target, pipeline.rig, remarks.evidence(pipeline).capitalize()
    white = torch.tensor([b or 1.0 for b in hologram.score.brightness]).sqrt().to(target.amplitude)
    write_png(
        folder / "all_in_focus.png", to_srgb(hologram.in_focus / white[:, None, None]).cpu().numpy()
    )
    write_png(folder / "target.png", to_srgb(target.amplitude).cpu().numpy())
    planes = plots.plane_map(target.plane.cpu().numpy(), rig.optics.planes_diopters)
    write_atomically(folder / "plane_map.png", planes)
    return {
        "all_in_focus.png": f"{evidence} from the 8-bit pattern, each pixel at its own plane",
        "target.png": "The target",
        **write_focal_stack(folder, hologram.stack / white[:, None, None, None], rig, evidence),
        "plane_map.png": "Each pixel's plane",
    }
