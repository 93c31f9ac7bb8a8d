"""From raw photos to a capture as a data set has it, by what a calibration knows of the camera."""

import numpy as np

from phaseloop.errors import InputError
from phaseloop.files.calibration import Calibration
from phaseloop.kernels.backend import choose_device
from phaseloop.optics.warp import Resampler
from phaseloop.runtime.photos import develop
from phaseloop.runtime.shutter import Shutter


class Darkroom:
    """For one colour and plane. Making it sets the exposure that its dark frame was taken at."""

    def __init__(
        self, shutter: Shutter, colour: str | None, plane: int, calibration: Calibration | None
    ) -> None:
        self._mosaic, self._colour = shutter.camera.mosaic, colour
        self._dark: float | np.ndarray = shutter.black
        self._resampler: Resampler | None = None
        if not (calibration and colour):
            return
        laser, rig = calibration.laser(colour), calibration.rig
        if exposure := laser.exposure:
            self._dark = calibration.read_arrays(exposure.dark)["raw"]
            same_gain = rig.camera and rig.camera.gain_db == exposure.gain_db
            if not same_gain or np.shape(self._dark) != shutter.latest.shape:
                raise InputError(
                    f"The camera's gain_db or size has changed since {calibration.folder} was "
                    "made; run `phaseloop calibrate exposure` on it."
                )
            shutter.camera.set_exposure(exposure.seconds)
        if laser.registration:
            self._resampler = Resampler(laser.registration[plane], rig.shape, choose_device())

    def __call__(self, raws: list[np.ndarray]) -> np.ndarray:
        """uint16 and linear; in the SLM's pixels if the camera is registered."""
        photo = develop(raws, self._dark, self._mosaic, self._colour)
        return self._resampler(photo) if self._resampler else photo
