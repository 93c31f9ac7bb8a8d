"""A FLIR Grasshopper3 or Blackfly S through PySpin, set up for linear raw capture: a `Camera`.

Only this object may hold the PySpin camera. A reference left anywhere else, even in a traceback,
makes releasing the SDK abort the process.
"""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from phaseloop.drivers.devices import Photo
from phaseloop.drivers.genicam import Nodes, Value
from phaseloop.errors import DeviceError, InputError
from phaseloop.rig import CameraSettings

_TIMEOUT = -1011
_MOSAICS = {"BayerRG16": "RGGB", "BayerGR16": "GRBG", "BayerGB16": "GBRG", "BayerBG16": "BGGR"}
# Each model has some of these. Frame-rate limits go first, because they cap the exposure.
_PROCESSING_OFF: dict[str, Value] = {
    "AcquisitionFrameRateAuto": "Off",
    "AcquisitionFrameRateEnabled": False,
    "AcquisitionFrameRateEnable": False,
    "pgrExposureCompensationAuto": "Off",
    "BalanceWhiteAuto": "Off",
    "GammaEnabled": False,
    "GammaEnable": False,
    "SharpnessEnabled": False,
    "OnBoardColorProcessEnabled": False,
    "pgrDefectPixelCorrectionEnable": False,
    "IspEnable": False,
    "TriggerDelayEnabled": False,
    "ReverseX": False,
    "ReverseY": False,
}
_BLACK_PERCENT = 2.0  # a pedestal, so that the noise of black is not clipped


class SpinnakerCamera:
    def __init__(self, settings: CameraSettings, hardware_trigger: bool) -> None:
        self._spin = _import_pyspin()
        self.name, self.exposure = "camera", 0.0
        self.mosaic: str | None = None
        self._system: Any = None
        self._cameras: Any = None
        self._camera: Any = None
        try:
            with self._translated():
                self._choose(settings.serial)
                self._start(settings, hardware_trigger)
        except BaseException:
            self.close()
            raise

    def set_exposure(self, seconds: float) -> None:
        with self._translated():
            low, high = self._nodes.limits("ExposureTime", float)
            self._nodes.set("ExposureTime", float(min(max(seconds * 1e6, low), high)))
            self.exposure = self._nodes.get("ExposureTime", float) * 1e-6

    def trigger(self) -> None:
        with self._translated():
            self._nodes.execute("TriggerSoftware")

    def grab(self, timeout: float) -> Photo | None:
        with self._translated():
            try:
                image = self._camera.GetNextImage(round(timeout * 1e3))
            except self._spin.SpinnakerException as error:
                if f"[{_TIMEOUT}]" in str(error) and self._camera.IsValid():
                    return None
                raise
            try:  # the array is a view of the driver's buffer
                pixels = None if image.IsIncomplete() else np.array(image.GetNDArray())
                return Photo(pixels, image.GetFrameID(), image.GetTimeStamp() * 1e-9)
            finally:
                image.Release()

    def close(self) -> None:
        """In the order that the SDK demands, going on past whatever an unplugged camera refuses."""
        if self._camera is not None:
            with suppress(self._spin.SpinnakerException):
                self._camera.EndAcquisition()
            with suppress(self._spin.SpinnakerException):
                self._camera.DeInit()
            self._camera = None
        if self._cameras is not None:
            self._cameras.Clear()
            self._cameras = None
        if self._system is not None:
            system, self._system = self._system, None
            system.ReleaseInstance()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        """PySpin's own frames hold the camera, so they are cut from whatever is raised."""
        try:
            yield
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)
            if not isinstance(error, self._spin.SpinnakerException):
                raise
            raise DeviceError(
                f"The {self.name} failed ({error}). Check its cable, close SpinView, and run the "
                "command again."
            ) from None

    def _choose(self, serial: str | None) -> None:
        self._system = self._spin.System.GetInstance()
        self._cameras = self._system.GetCameras()
        serials = [self._identity(i, "DeviceSerialNumber") for i in range(self._cameras.GetSize())]
        if not serials:
            raise DeviceError(
                "No FLIR camera was found. Plug it into USB 3; on Linux add the SDK's udev "
                "rule, join the group flirimaging, and raise usbfs_memory_mb to 1000."
            )
        if serial not in serials and (serial or len(serials) > 1):
            raise InputError(f"Set serial in the rig's [camera] to one of: {', '.join(serials)}.")
        index = serials.index(serial) if serial else 0
        self.name = f"camera {self._identity(index, 'DeviceModelName')} {serials[index]}"
        self._camera = self._cameras.GetByIndex(index)

    def _start(self, settings: CameraSettings, hardware_trigger: bool) -> None:
        self._camera.Init()
        self._nodes: Nodes = Nodes(self._spin, self._camera.GetNodeMap())
        self._make_linear(settings)
        self._set_trigger(settings.trigger_line if hardware_trigger else "Software")
        self._camera.BeginAcquisition()

    def _identity(self, index: int, node: str) -> str:
        return Nodes(self._spin, self._cameras.GetByIndex(index).GetTLDeviceNodeMap()).text(node)

    def _make_linear(self, settings: CameraSettings) -> None:
        """Settings outlive a process, so every one that matters is set."""
        nodes = self._nodes
        nodes.execute("AcquisitionStop")  # after a killed program
        for name, value in _PROCESSING_OFF.items():
            nodes.try_set(name, value)
        for name in "OffsetX", "OffsetY":
            nodes.set(name, 0)
        for name in "Width", "Height":
            nodes.set(name, nodes.limits(name, int)[1])
        self.mosaic = next(
            (m for f, m in _MOSAICS.items() if nodes.try_set("PixelFormat", f)), None
        )
        if not self.mosaic:
            nodes.set("PixelFormat", "Mono16")
        for name in "GammaEnabled", "GammaEnable":  # some formats unlock or reset it
            if nodes.get(name, bool):
                nodes.set(name, False)
        nodes.set("AcquisitionMode", "Continuous")
        nodes.set("ExposureAuto", "Off")
        nodes.set("ExposureMode", "Timed")
        nodes.set("GainAuto", "Off")
        nodes.try_set("BlackLevel", _BLACK_PERCENT)
        low, high = nodes.limits("Gain", float)
        if not low <= settings.gain_db <= high:
            raise InputError(f"gain_db must be {low:.3g} to {high:.3g} for the {self.name}.")
        nodes.set("Gain", float(settings.gain_db))
        self.set_exposure(settings.exposure_ms * 1e-3)
        if abs(self.exposure * 1e3 - settings.exposure_ms) > 0.02 + 0.01 * settings.exposure_ms:
            raise InputError(
                f"The nearest exposure_ms that the {self.name} has is {self.exposure * 1e3:g}."
            )
        stream = Nodes(self._spin, self._camera.GetTLStreamNodeMap())
        stream.set("StreamBufferHandlingMode", "OldestFirst")  # an extra frame must show

    def _set_trigger(self, source: str) -> None:
        nodes = self._nodes
        nodes.set("TriggerMode", "Off")
        nodes.set("TriggerSelector", "FrameStart")
        nodes.set("TriggerMode", "Off")
        nodes.set("TriggerSource", source)
        if source != "Software":
            nodes.set("TriggerActivation", "RisingEdge")
        nodes.set("TriggerMode", "On")
        nodes.try_set("TriggerOverlap", "Off")


def _import_pyspin() -> Any:
    try:
        import PySpin

        PySpin.System  # noqa: B018  (a package of nearly the same name is unrelated)
    except (ImportError, AttributeError) as error:
        raise DeviceError(
            f"The camera needs PySpin ({error}). Install Teledyne's Spinnaker SDK and its Python "
            "wheel, on Python 3.10 with NumPy 1.26 or 3.12 with NumPy 2. It is not on PyPI."
        ) from None
    return PySpin
