"""A hologram, shown and photographed at two planes of the simulated table."""

import numpy as np

import phaseloop

rig = phaseloop.load_rig("simulated").only("green")
stripes = np.tile(np.uint8([40] * 6 + [200] * 6), (256, 32))
hologram = phaseloop.solve(phaseloop.Scene.of(stripes), rig, phaseloop.Settings(plane=4))

with phaseloop.open_table(rig) as table:
    photographer = phaseloop.Photographer(table)
    for plane in 4, 0:
        photographer.aim("green", plane)
        middle = photographer.capture(hologram.levels)[300:420, 420:540]
        print(f"Simulated contrast at plane {plane}: {middle.std() / middle.mean():.2f}")
