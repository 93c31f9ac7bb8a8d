"""A strict stand-in for PySpin, written from the SDK's documented behaviour and users' reports.

It has never been compared with a real camera.
"""

import queue
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

_POOL = 10


class SpinnakerException(Exception):
    def __init__(self, code, text):
        super().__init__(f"Spinnaker: {text} [{code}]")


@dataclass
class Node:
    value: Any  # None for a command
    entries: tuple = ()
    writable: Callable = lambda: True
    limits: Callable = lambda: (0, 1e9)
    action: Callable | None = None


class Pointer:
    """A node seen as one type. A missing node, or one of another type, is unavailable."""

    def __init__(self, kind, found):
        self.device, node = found
        matches = node and (
            bool(node.entries) if kind == "enum" else not node.entries and type(node.value) is kind
        )
        self.node, self.kind = node if matches else None, kind

    def _checked(self, write=False):
        self.device.require_plugged()
        if not self.node or (write and not self.node.writable()):
            raise SpinnakerException(-2006, "node is not accessible")
        return self.node

    def GetValue(self):
        return self._checked().value

    def GetMin(self):
        return self._checked().limits()[0]

    def GetMax(self):
        return self._checked().limits()[1]

    def SetValue(self, value):
        node = self._checked(write=True)
        assert type(value) is self.kind
        if not node.limits()[0] <= value <= node.limits()[1]:
            raise SpinnakerException(-2002, "value out of range")
        node.value = value

    def GetEntryByName(self, name):
        entries = self._checked().entries
        entry = Node(100 + entries.index(name), writable=lambda: False) if name in entries else None
        return Pointer(int, (self.device, entry))

    def SetIntValue(self, value):
        self._checked(write=True).value = self.node.entries[value - 100]

    def Execute(self):
        self._checked(write=True).action()


class Device:
    """A camera as a killed program left it: cropped, automatic, and still acquiring."""

    def __init__(self, model="Grasshopper3 GS3-U3-23S6M", serial="17001234", shape=(120, 192)):
        self.model, self.shape, self.plugged = model, shape, True
        self.initialised, self.streaming, self.acquiring = False, False, True
        self.frames, self.lent, self.count, self.deaf_for, self.incomplete = (
            queue.Queue(),
            0,
            0,
            0,
            0,
        )
        self.scene = lambda: 0.0  # share of full scale
        self.identity = {"DeviceSerialNumber": Node(serial), "DeviceModelName": Node(model)}
        self.stream = {
            "StreamBufferHandlingMode": Node("NewestOnly", ("OldestFirst", "NewestOnly"))
        }
        self.old = old = model.startswith("Grasshopper3")
        self.gamma, rate = (
            ("GammaEnabled", "AcquisitionFrameRateEnabled")
            if old
            else ("GammaEnable", "AcquisitionFrameRateEnable")
        )
        formats = ("Mono8", "Mono16", *(("BayerRG8", "BayerRG16") if model.endswith("C") else ()))
        auto, idle = ("Off", "Once", "Continuous"), lambda: not self.acquiring
        untriggered = lambda: self["TriggerMode"] == "Off"  # noqa: E731
        self.nodes = {
            "Width": Node(64, writable=idle, limits=lambda: (8, shape[1] - self["OffsetX"])),
            "Height": Node(48, writable=idle, limits=lambda: (8, shape[0] - self["OffsetY"])),
            "OffsetX": Node(16), "OffsetY": Node(8),
            "PixelFormat": Node("Mono8", formats, idle),
            "AcquisitionMode": Node("SingleFrame", ("SingleFrame", "Continuous"), idle),
            "AcquisitionStop": Node(None, action=lambda: setattr(self, "acquiring", False)),
            "ExposureAuto": Node("Continuous", auto), "GainAuto": Node("Continuous", auto),
            "ExposureMode": Node("TriggerWidth", ("Timed", "TriggerWidth")),
            "ExposureTime": Node(5000.0, (), lambda: self["ExposureAuto"] == "Off",
                                 lambda: (4.83, 6118.0 if self[rate] else 3e7)),
            "Gain": Node(12.0, (), lambda: self["GainAuto"] == "Off", lambda: (0.0, 23.997)),
            "BlackLevel": Node(0.0), self.gamma: Node(True),
            rate: Node(True, (), lambda: not old or self["AcquisitionFrameRateAuto"] == "Off"),
            "TriggerMode": Node("On", ("Off", "On")),
            "TriggerSelector": Node("FrameStart", ("FrameStart", "ExposureActive"), untriggered),
            "TriggerSource": Node("Line3", ("Software", "Line0", "Line2", "Line3"), untriggered),
            "TriggerActivation": Node("FallingEdge", ("RisingEdge", "FallingEdge"),
                                      lambda: self["TriggerSource"] != "Software"),
            "TriggerOverlap": Node("ReadOut", ("Off", "ReadOut"), lambda: not untriggered()),
            "TriggerSoftware": Node(None, writable=lambda: self["TriggerSource"] == "Software",
                                    action=lambda: self.expose(self.count * 0.1)),
        }  # fmt: skip
        if old:
            self.nodes["AcquisitionFrameRateAuto"] = Node("Continuous", auto)
            self.nodes["pgrExposureCompensationAuto"] = Node("Continuous", auto)
            self.nodes["pgrDefectPixelCorrectionEnable"] = Node(True)

    def __getitem__(self, name):
        return self.nodes[name].value

    def require_plugged(self):
        if not self.plugged:
            raise SpinnakerException(-1010, "the device was removed")

    def pulse(self, seconds):
        """A rising edge on Line0."""
        if (self["TriggerSource"], self["TriggerActivation"]) == ("Line0", "RisingEdge"):
            self.expose(seconds)

    def expose(self, seconds):
        self.deaf_for -= 1
        if (
            not self.streaming
            or self["TriggerMode"] == "Off"
            or self.deaf_for >= 0
            or self.lent >= _POOL
        ):
            return
        level = (self.scene() * self["ExposureTime"] / 16667) ** (0.8 if self[self.gamma] else 1)
        level = np.minimum(level + self["BlackLevel"] / 100, 1) * np.ones(
            (self["Height"], self["Width"])
        )
        pixels = (
            (level * 4095).astype(np.uint16) << 4
            if "16" in self["PixelFormat"]
            else (level * 255).astype(np.uint8)
        )
        if self.stream["StreamBufferHandlingMode"].value == "NewestOnly":
            self.frames = queue.Queue()
        self.incomplete -= 1
        self.frames.put(Image(self, pixels, self.count, seconds, self.incomplete >= 0))
        self.count += 1


class Image:
    def __init__(self, device, pixels, id, seconds, incomplete):
        self.device, self.pixels = device, pixels
        self.GetFrameID, self.GetTimeStamp = lambda: id, lambda: round(seconds * 1e9)
        self.IsIncomplete = lambda: incomplete

    def GetNDArray(self):
        assert not self.IsIncomplete()
        return self.pixels

    def Release(self):
        self.pixels[:] = 12345  # the view is now someone else's
        self.device.lent -= 1


class Camera:
    def __init__(self, device):
        self.device = device

    def _map(self, nodes, needs_init=True):
        device = self.device
        if needs_init and not device.initialised:
            raise SpinnakerException(-1002, "not initialised")
        return SimpleNamespace(GetNode=lambda name: (device, nodes.get(name)))

    def GetNodeMap(self):
        return self._map(self.device.nodes)

    def GetTLStreamNodeMap(self):
        return self._map(self.device.stream)

    def GetTLDeviceNodeMap(self):
        return self._map(self.device.identity, needs_init=False)

    def IsValid(self):
        return self.device.plugged

    def Init(self):
        self.device.require_plugged()
        self.device.initialised = True

    def DeInit(self):
        if self.device.streaming:
            raise SpinnakerException(-1004, "still streaming")
        self.device.initialised = False

    def BeginAcquisition(self):
        device = self.device
        assert device.initialised and device["AcquisitionMode"] == "Continuous"
        device.streaming = device.acquiring = True
        device.deaf_for, device.frames = 5 if device.old else 0, queue.Queue()

    def EndAcquisition(self):
        if not self.device.streaming:
            raise SpinnakerException(-1002, "not streaming")
        assert not self.device.lent, "an image was not released"
        self.device.streaming = self.device.acquiring = False
        self.device.require_plugged()

    def GetNextImage(self, timeout_ms):  # without it, the real one blocks for ever
        assert type(timeout_ms) is int and self.device.streaming
        self.device.require_plugged()
        try:
            image = self.device.frames.get(timeout=timeout_ms / 1e3)
        except queue.Empty:
            raise SpinnakerException(-1011, "timeout") from None
        self.device.lent += 1
        return image


class FakePySpin:
    """The module. `in_use` says whether the system or a camera is still held."""

    SpinnakerException = SpinnakerException

    def __init__(self, *devices):
        self.devices, self.instances, self.lists = devices, 0, 0
        self._references = weakref.WeakSet()
        self.System = SimpleNamespace(GetInstance=self._instance)
        kinds = {
            "Boolean": bool,
            "Integer": int,
            "Float": float,
            "String": str,
            "Enumeration": "enum",
            "Command": type(None),
        }
        for name, kind in kinds.items():
            setattr(self, f"C{name}Ptr", lambda found, kind=kind: Pointer(kind, found))
        self.IsAvailable = self.IsReadable = lambda pointer: bool(pointer.node)
        self.IsWritable = lambda pointer: bool(pointer.node and pointer.node.writable())

    def in_use(self):
        return bool(self.instances or any(device.initialised for device in self.devices))

    def _instance(self):
        self.instances += 1
        return SimpleNamespace(GetCameras=self._list, ReleaseInstance=self._release)

    def _list(self):
        self.lists += 1
        return SimpleNamespace(
            GetSize=lambda: len(self.devices), GetByIndex=self._camera, Clear=self._clear
        )

    def _camera(self, index):
        self._references.add(camera := Camera(self.devices[index]))
        return camera

    def _clear(self):
        self.lists -= 1

    def _release(self):
        if self.lists or self._references or any(device.initialised for device in self.devices):
            raise SpinnakerException(-1004, "a camera is still referenced")
        self.instances -= 1
