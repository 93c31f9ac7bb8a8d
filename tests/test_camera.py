"""The real camera driver against a strict fake of its SDK."""

import sys
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from phaseloop import DeviceError, InputError
from phaseloop.drivers.spinnaker import SpinnakerCamera
from phaseloop.rig import CameraSettings
from phaseloop.runtime.photos import develop
from phaseloop.runtime.shutter import Shutter
from phaseloop.table import open_table
from tests.support import fake_pyspin
from tests.support.fake_pyspin import Device
from tests.support.samples import make_rig

MODELS = ["Grasshopper3 GS3-U3-23S6M", "Grasshopper3 GS3-U3-23S6C", "Blackfly S BFS-U3-16S2M"]


def by_software(**camera):
    return open_table(make_rig(devices={"camera": camera}), slm=False, prompt=lambda request: None)


@pytest.mark.parametrize("model", MODELS)
def test_whatever_state_it_was_left_in_it_becomes_linear_and_whole(pyspin, model):
    pyspin(device := Device(model))
    with by_software(gain_db=3) as table:
        shutter, photos = Shutter(table), []
        for level in 0.1, 0.4:
            device.scene = lambda level=level: level
            photos.append(
                develop([shutter.take("green")], shutter.black, table.camera.mosaic, "green")
            )
    assert photos[0].shape == device.shape and table.camera.mosaic == (
        "RGGB" if model[-1] == "C" else None
    )
    assert [photo.mean() / 65535 for photo in photos] == pytest.approx([0.1, 0.4], abs=1e-3)
    assert (device["Gain"], device["ExposureMode"], device["TriggerOverlap"]) == (3, "Timed", "Off")
    assert not any(
        node.value == "Continuous" for name, node in device.nodes.items() if "Auto" in name
    )


def test_incomplete_and_extra_frames_are_retaken_and_no_buffer_leaks(pyspin):
    pyspin(device := Device())
    with by_software() as table:
        shutter = Shutter(table)
        for _ in range(5):
            device.scene, device.incomplete = lambda: 0.0, 4
            device.expose(0)
            device.scene = lambda: 0.5
            assert shutter.take("green").min() > 30000
        assert shutter.retakes == {"incomplete": 15, "extra": 5}
        device.incomplete = 99
        with pytest.raises(DeviceError, match="incomplete.*USB 3"):
            shutter.take("green")


@pytest.mark.parametrize("fault", [DeviceError, KeyboardInterrupt])
def test_the_sdk_is_released_even_from_inside_an_error(pyspin, monkeypatch, fault):
    def interrupted(camera, timeout):
        raise KeyboardInterrupt

    pyspin(device := Device())
    with pytest.raises(fault), by_software() as table:
        device.plugged = False
        if fault is KeyboardInterrupt:
            monkeypatch.setattr(fake_pyspin.Camera, "GetNextImage", interrupted)
        table.camera.grab(0.01)


def test_the_camera_is_chosen_by_serial_and_never_guessed(pyspin):
    pyspin(Device(serial="1"), Device(MODELS[2], serial="2"))
    with closing(SpinnakerCamera(CameraSettings(serial=2), False)) as camera:
        assert "Blackfly" in camera.name
    for settings, message in ({}, "one of: 1, 2"), ({"serial": "1", "gain_db": 40}, "gain_db"):
        with pytest.raises(InputError, match=message):
            SpinnakerCamera(CameraSettings(**settings), False)
    pyspin()
    with pytest.raises(DeviceError, match="No FLIR camera"):
        SpinnakerCamera(CameraSettings(), False)


@pytest.mark.parametrize("module", [None, SimpleNamespace()])
def test_a_missing_sdk_is_named(monkeypatch, module):
    monkeypatch.setitem(sys.modules, "PySpin", module)
    with pytest.raises(DeviceError, match="Spinnaker SDK"):
        SpinnakerCamera(CameraSettings(), False)


@pytest.mark.parametrize("mosaic", ["RGGB", "GRBG", "GBRG", "BGGR"])
def test_developing_takes_the_lasers_channel_and_neither_wraps_nor_overflows(mosaic):
    raw = np.tile(
        np.uint16([{"R": 65000, "G": 500, "B": 9000}[c] for c in mosaic]).reshape(2, 2), (4, 4)
    )
    assert [develop([raw] * 3, 1000, mosaic, c)[3, 3] for c in ("red", "green", "blue")] == [
        64000,
        0,
        8000,
    ]
