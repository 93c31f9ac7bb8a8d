"""The lens's position for each plane: where a hologram there is sharpest.

Dots on black are seen from far out of focus, but stray light moves their peak, and differently at
each plane. A texture on grey then finds it exactly.
"""

import numpy as np

from phaseloop.analysis.autofocus import sharpest, sharpness
from phaseloop.calib.charts import fine_texture, star_field
from phaseloop.calib.station import Finding, Station
from phaseloop.drivers.devices import MotorLens
from phaseloop.errors import DeviceError
from phaseloop.files import plots

_LONE_GAP = 60  # motor steps, where the rig has no two planes to go by
_FINEST = 2


def measure_focus(station: Station) -> Finding:
    rig, lens = station.rig, station.table.lens
    assert rig.lens and isinstance(lens, MotorLens)
    stated, stars = rig.lens.plane_steps, star_field(rig.region, station.aperture)
    texture = fine_texture(rig.region, station.aperture)
    gap = np.ptp(stated) / max(len(stated) - 1, 1) or _LONE_GAP

    def measure(position: float) -> float:
        lens.move_to(round(position))
        return sharpness(station.photographer.again())

    figure, (axes,) = plots.panels(1)
    found, error = list(stated), 0
    for plane in np.argsort(stated, kind="stable").tolist():
        station.aim(plane)
        station.see(station.hologram(stars, plane))
        for step in gap / 2, 2 * gap:  # the depth of focus may span several planes
            rough = sharpest(measure, stated[plane] + error, max(step, _FINEST), _FINEST, 0)
            if rough and rough.is_clear:
                break
        fine = None
        if rough and rough.is_clear:
            station.photographer.focus(plane)  # where its markers were learnt
            station.see(station.hologram(texture, plane))
            fine = sharpest(measure, rough.position, rough.step, _FINEST, 0)
        if not (rough and fine):
            raise DeviceError(
                f"No position of the lens brings plane {plane} into focus. Set the lens's switch "
                "to AF, and check the rig's planes_mm and plane_steps with `phaseloop align`."
            )
        found[plane], error = round(fine.position), round(fine.position) - stated[plane]
        (line,) = axes.plot(*zip(*sorted(rough.scores.items()), strict=True), ".-")
        axes.axvline(fine.position, color=line.get_color(), linestyle=":")
    axes.set(xlabel="motor steps", ylabel="sharpness of each plane's dots")
    caption = f"The planes are at steps {', '.join(map(str, found))}."
    if min(found) == 0:
        caption += " Step 0 is the lens's stop, so that plane may lie beyond its reach."
    return Finding({"lens_steps": found}, plots.png(figure), caption)
