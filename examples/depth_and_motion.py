"""Makes holograms of a moving scene, and recovers its depth and 3D motion from them alone."""

import phaseloop

pitch, wavelengths = 6.4e-6, (640e-9, 532e-9, 473e-9)
z_range, planes = (0.5e-3, 3.6e-3), 32

scene = phaseloop.MovingScene((128, 192), *z_range, speed=3, axial_speed=0.2e-3, seed=2)
truths = [scene.frame(time) for time in (0, 1)]
holograms = [
    phaseloop.synthesise(truth.picture, truth.depth, pitch, wavelengths, z_range, planes, seed=seed)
    for seed, truth in enumerate(truths)
]

first, second = (phaseloop.recover(hologram, z_range, planes) for hologram in holograms)
flow = phaseloop.motion(first, second)  # (rows, columns, 3): pixels, pixels, metres

print(phaseloop.depth_errors(first.depth, truths[0].depth, first.spacing))
print(phaseloop.motion_errors(flow, truths[0].motion, first.spacing))
