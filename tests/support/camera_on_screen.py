"""Runs a command with a fake PySpin camera that looks at the X server, through a crude iris."""

import os
import sys

import numpy as np

from phaseloop.cli import main
from tests.support.fake_pyspin import Device, FakePySpin
from tests.support.screens import SLM, Screen

device, screen = Device(shape=(SLM[0] // 2, SLM[1] // 2)), Screen(os.environ["DISPLAY"])


def scene():
    field = np.exp(2j * np.pi / 256 * screen.pixels(left=0)[1])
    lit = device.count > 0  # the first photo is of black
    return lit * 0.5 * abs(field.reshape(device.shape[0], 2, -1, 2).mean((1, 3))) ** 2


device.scene = scene
sys.modules["PySpin"] = FakePySpin(device)
main()
