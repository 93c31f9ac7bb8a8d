"""What every camera, controller and lens must do.

These run on the simulated table, and on the real drivers over simavr and a fake PySpin. With
`--real-rig FILE` they run on that rig's own devices instead, and light its lasers.
"""

import time

import numpy as np
import pytest

from phaseloop import DeviceError, load_rig, open_table
from phaseloop.drivers.devices import Field, MotorLens
from phaseloop.runtime.shutter import Shutter
from tests.support.fake_pyspin import Device
from tests.support.samples import make_rig, table_options


def pytest_generate_tests(metafunc):
    kinds = ["real"] if metafunc.config.option.real_rig else ["simulated", "drivers"]
    metafunc.parametrize("table", kinds, indirect=True)


@pytest.fixture
def table(request):
    if request.param == "real":
        rig = load_rig(request.config.option.real_rig)
    elif request.param == "simulated":
        rig = make_rig(**table_options(3, colours=3))
    else:
        board, device = request.getfixturevalue("board"), Device()
        request.getfixturevalue("pyspin")(device)
        board.on_trigger, device.scene = device.pulse, lambda: 0.3 * len(board.lit())
        rig = make_rig(**table_options(3, 3, ["simulation"], arduino={"port": board.port}))
    with open_table(rig, slm=False, live=True) as opened:
        yield opened


def having(device):
    if not device:
        pytest.skip("this rig lacks the device")
    return device


def test_a_trigger_gives_one_photo_and_no_trigger_gives_none(table):
    camera = having(table.camera)
    Shutter(table)
    assert camera.grab(0.2) is None
    photos = []
    for _ in range(3):
        (table.controller if table.rig.hardware_trigger else camera).trigger()
        photos.append(camera.grab(camera.exposure + 1))
    assert camera.grab(0.1) is None
    assert np.diff([photo.id for photo in photos]).tolist() == [1, 1]
    assert photos[0].time < photos[1].time < photos[2].time
    assert photos[0].pixels.dtype == np.uint16 and not np.shares_memory(
        photos[0].pixels, photos[1].pixels
    )


def test_each_laser_adds_light_in_proportion_to_the_exposure(table):
    camera, shutter = having(table.camera), Shutter(table)
    exposure = camera.exposure
    assert 0 < shutter.black < 6500
    for colour in table.rig.colours:
        levels = []
        for share in 1, 0.5:
            camera.set_exposure(share * exposure)
            levels.append(shutter.take(colour).mean() - shutter.take(None).mean())
        assert levels[0] > 300 and levels[1] / levels[0] == pytest.approx(0.5, abs=0.08)


def test_one_laser_is_lit_at_a_time_and_pulses_are_counted(table):
    controller = having(table.controller)
    before = controller.status()
    assert before.lit is None
    for colour in table.rig.colours:
        controller.hold(colour)
        controller.trigger()
        assert controller.status().lit == colour
    controller.flash(colour, 0.001)
    time.sleep(0.1)
    status = controller.status()
    assert (status.lit, status.pulses) == (None, before.pulses + len(table.rig.colours) + 1)


def test_a_strobes_trigger_comes_with_the_sync(table):
    controller = having(table.rig.slm.panel == "sequential" and table.controller)
    controller.strobe([Field(table.rig.colours[0], 0.001, 0.002)])
    before = controller.status()
    controller.trigger()
    time.sleep(0.2)
    status = controller.status()
    assert status.pulses == before.pulses + 1 and status.syncs != before.syncs


def test_a_silent_host_loses_its_light(table):
    having(table.controller).hold(table.rig.colours[0])
    time.sleep(1)
    with pytest.raises(DeviceError, match="lasers are off"):
        table.controller.status()


def test_the_lens_reaches_every_plane_and_comes_back(table):
    steps = having(table.rig.lens).plane_steps
    assert isinstance(table.lens, MotorLens)
    for plane in *range(len(steps)), 0:
        table.lens.focus(plane)
        assert abs(table.lens.position() - steps[plane]) <= 2


def test_closing_is_safe_to_repeat_and_frees_the_devices_dark(table):
    having(table.controller).hold(table.rig.colours[0])
    for device in filter(None, [table.camera, table.controller] * 2):
        device.close()
    with open_table(table.rig, slm=False, live=True) as again:
        assert again.controller.status().lit is None
