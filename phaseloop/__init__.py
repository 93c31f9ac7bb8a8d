"""A runtime for holographic near-eye displays. The Python API is in docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from phaseloop.errors import DeviceError, InputError

if TYPE_CHECKING:
    from phaseloop.analysis.depth import DepthMethod, Recovery, recover
    from phaseloop.analysis.loading import read_hologram
    from phaseloop.analysis.motion import FlowMethod, motion
    from phaseloop.analysis.moving_scene import MovingScene
    from phaseloop.analysis.scores import depth_errors, motion_errors
    from phaseloop.analysis.synthesis import synthesise
    from phaseloop.analysis.wavefront import Wavefront
    from phaseloop.calib.whole import fit_table, measure_table
    from phaseloop.drivers.slm import Slm
    from phaseloop.files.calibration import Calibration
    from phaseloop.models.catalogue import load_model
    from phaseloop.models.fitting import Fit
    from phaseloop.optics.encoding import Encoder
    from phaseloop.optics.propagate import propagate
    from phaseloop.optics.reconstruct import reconstruct
    from phaseloop.optics.scene import Scene
    from phaseloop.rig import Rig, load_rig
    from phaseloop.runtime.feed import Feed
    from phaseloop.runtime.loop import Playback, play
    from phaseloop.runtime.photographer import Photographer
    from phaseloop.solvers.pipeline import Hologram, Pipeline, solve
    from phaseloop.solvers.settings import Settings
    from phaseloop.table import open_table

__version__ = "0.4.1"
__all__ = [
    "Calibration", "DepthMethod", "DeviceError", "Encoder", "Feed", "Fit", "FlowMethod", "Hologram",
    "InputError", "MovingScene", "Photographer", "Pipeline", "Playback", "Recovery", "Rig", "Scene",
    "Settings", "Slm", "Wavefront", "depth_errors", "fit_table", "load_model", "load_rig",
    "measure_table", "motion", "motion_errors", "open_table", "play", "propagate", "read_hologram",
    "reconstruct", "recover", "solve", "synthesise",
]  # fmt: skip

# Imported on first use, because PyTorch takes seconds to load and `--help` should not.
_MODULES = {
    "analysis.depth": ["DepthMethod", "Recovery", "recover"],
    "analysis.loading": ["read_hologram"],
    "analysis.motion": ["FlowMethod", "motion"],
    "analysis.moving_scene": ["MovingScene"],
    "analysis.scores": ["depth_errors", "motion_errors"],
    "analysis.synthesis": ["synthesise"],
    "analysis.wavefront": ["Wavefront"],
    "calib.whole": ["fit_table", "measure_table"],
    "files.calibration": ["Calibration"],
    "models.catalogue": ["load_model"],
    "models.fitting": ["Fit"],
    "drivers.slm": ["Slm"],
    "optics.encoding": ["Encoder"],
    "optics.propagate": ["propagate"],
    "optics.reconstruct": ["reconstruct"],
    "optics.scene": ["Scene"],
    "runtime.photographer": ["Photographer"],
    "table": ["open_table"],
    "rig": ["Rig", "load_rig"],
    "runtime.feed": ["Feed"],
    "runtime.loop": ["Playback", "play"],
    "solvers.pipeline": ["Hologram", "Pipeline", "solve"],
    "solvers.settings": ["Settings"],
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"phaseloop.{module}"), name)
    raise AttributeError(f"module 'phaseloop' has no attribute {name!r}")
