"""The solvers' stages on the fused CUDA kernels; `stages.py` says what their methods do.

None waits for the host. Scratch is allocated per call, so colours that run in turn share it.
"""

import numpy as np
import torch
from torch import Tensor

from phaseloop.kernels.cuda.passes import Passes, dense
from phaseloop.kernels.double_phase import DARK_BIAS
from phaseloop.kernels.flaws import Flaws
from phaseloop.kernels.hop import RIM_WEIGHT, Hop
from phaseloop.kernels.layers import LAYER_UNIT
from phaseloop.kernels.schedule import LOSS_SLOTS, MOST_EXTRA, Schedule

_PLANE_BITS = 63  # a target pixel is a float32 amplitude whose lowest bits hold its plane
_RESIDUALS = {"LOSS_SLOTS": LOSS_SLOTS, "PLANE_BITS": _PLANE_BITS, "MOST_EXTRA": MOST_EXTRA}
_STRIP, _STRIP_ROWS, _HALO = 128, 32, 5  # of the blocks that make a flawed panel's light


def _rim_constants(hop: Hop) -> dict[str, float]:
    passes = int(hop.cutoff + hop.edge > 0.5 - hop.rim)
    return {"RIM": hop.rim, "RIM_WEIGHT": RIM_WEIGHT, "NYQUIST_PASSES": passes}


class FusedFocus:
    def __init__(self, hop: Hop, device: torch.device) -> None:
        files = "ends.cuh", "loss.cuh", "rim.cuh", "focus.cu"
        constants = _rim_constants(hop) | {"LOSS_SLOTS": LOSS_SLOTS}
        self._hop, self._passes = hop, Passes(files, hop, device, None, **constants)
        self._plane = torch.zeros(hop.region, dtype=torch.uint8, device=device)
        self._used = self._passes.rows_in_use(self._plane)
        self._unread_loss = torch.zeros(LOSS_SLOTS, dtype=torch.float64, device=device)

    def aim(self, plane: Tensor) -> None:
        self._plane.copy_(plane)
        self._used.copy_(self._passes.rows_in_use(plane))

    def forward(self, light: Tensor) -> tuple[Tensor, Tensor]:
        hop, passes, used = self._hop, self._passes, self._used
        planes, rim = passes.half_images(len(used), hop.shape[0]), passes.half_images(hop.grid[0])
        passes.launch("spread_keeping_rim", passes.to_half(light), planes, used, rim)
        shown, blocks = light.new_empty(hop.region), (len(used), hop.region[0])
        passes.program.rows("write_own", blocks, planes, used, self._plane, shown)
        return shown, rim

    def backward(self, gradient: Tensor, kept: Tensor) -> Tensor:
        hop, passes, used = self._hop, self._passes, self._used
        planes, slm = passes.half_images(len(used), hop.shape[0]), passes.half_images(hop.shape[0])
        blocks = len(used), hop.region[0]
        passes.program.rows("read_own", blocks, planes, used, self._plane, dense(gradient))
        passes.launch("gather_pricing_rim", slm, planes, used, kept, self._unread_loss)
        return passes.to_field(slm)


class _Residuals:
    def __init__(self, passes: Passes, phase: Tensor, velocity: Tensor) -> None:
        self._hop, self._passes, self._phase, self._velocity = passes.hop, passes, phase, velocity
        self._target = phase.new_zeros(self._hop.region, dtype=torch.int32)
        self._used = passes.rows_in_use(self._target)

    def aim(self, amplitude: Tensor, plane: Tensor) -> None:
        torch.bitwise_or(amplitude.view(torch.int32) & ~_PLANE_BITS, plane, out=self._target)
        self._used.copy_(self._passes.rows_in_use(plane))

    def _planes(self) -> Tensor:
        return self._passes.half_images(len(self._used), self._hop.shape[0])

    def _residual(self, planes: Tensor, schedule: Schedule) -> None:
        blocks = len(planes), self._hop.region[0]
        self._passes.program.rows(
            "residual", blocks, planes, self._used, self._target, schedule.loss
        )


class FusedDescent(_Residuals):
    """Four launches an iteration."""

    def __init__(self, hop: Hop, phase: Tensor, velocity: Tensor) -> None:
        passes = Passes(
            ("loss.cuh", "rim.cuh", "residual.cuh", "descend.cu"), hop, phase.device, None,
            DARK_BIAS=DARK_BIAS, CARRIER_RUN=hop.carrier_run, LAYER_UNIT=LAYER_UNIT,
            **_RESIDUALS, **_rim_constants(hop),
        )  # fmt: skip
        super().__init__(passes, phase, velocity)
        self._slm = passes.half_images(hop.shape[0])  # always the current phase's

    def start(self, canvas: Tensor, layers: Tensor) -> None:
        passes, rows, height = self._passes, self._passes.program.rows, self._hop.shape[0]
        planes, used = self._planes(), passes.row_bits(layers.amax(2) > 0, 0)
        rows("read_layers", (len(layers), height), planes, used, canvas.contiguous(), layers)
        passes.launch("gather", self._slm, planes, used)
        rows("double_phase", (height, 1), self._slm, self._phase, self._velocity)

    def refresh(self) -> None:
        self._passes.program.rows("read_phase", (len(self._phase), 1), self._slm, self._phase)

    def iterate(self, schedule: Schedule) -> None:
        passes, planes = self._passes, self._planes()
        rim = passes.half_images(self._hop.grid[0])
        passes.launch("spread_keeping_rim", self._slm, planes, self._used, rim)
        self._residual(planes, schedule)
        passes.launch("gather_pricing_rim", self._slm, planes, self._used, rim, schedule.loss)
        schedule.advance()
        motion = self._phase, self._velocity, schedule.state
        passes.program.rows("step", (len(self._phase), 1), self._slm, *motion)


class FlawedDescent(_Residuals):
    """Six launches: crosstalk joins the rows, so the step cannot begin the next transform."""

    def __init__(self, flaws: Flaws, phase: Tensor, velocity: Tensor) -> None:
        passes = Passes(
            ("ends.cuh", "loss.cuh", "residual.cuh", "flawed.cu"), flaws.hop, phase.device,
            flaws.pupil, STRIP=_STRIP, STRIP_ROWS=_STRIP_ROWS, HALO=_HALO, **_RESIDUALS,
        )  # fmt: skip
        super().__init__(passes, phase, velocity)
        self._panel = [
            dense(part) for part in (flaws.stencil, flaws.illumination, flaws.undiffracted)
        ]
        self._limits = list(map(np.float32, flaws.limits))

    def iterate(self, schedule: Schedule) -> None:
        passes, planes, (rows, columns) = self._passes, self._planes(), self._hop.shape
        light, slope = planes.new_empty(2, rows, columns)
        strips = -(-columns // (_STRIP - 2 * _HALO)), -(-rows // _STRIP_ROWS)
        arguments = self._phase, *self._panel, light, slope
        passes.program.launch("leaving", strips, _STRIP, 8 * 5 * _STRIP, arguments)
        slm = passes.to_half(light)
        passes.launch("spread", slm, planes, self._used)
        self._residual(planes, schedule)
        passes.launch("gather", slm, planes, self._used)
        schedule.advance()
        motion = self._phase, self._velocity, schedule.state
        passes.program.rows("step_within", (rows, 1), slm, *motion, slope, *self._limits)
