"""A small simulated table, calibrated; and a hologram made through its model."""

import tempfile

import numpy as np

import phaseloop

rig = phaseloop.Rig.model_validate(
    {
        "slm": {"width": 96, "height": 64, "pitch_um": 6.4},
        "optics": {
            "wavelengths_nm": 520,
            "planes_mm": 1,
            "aperture": 0.7,
            "roi_width": 80,
            "roi_height": 52,
        },
        "camera": {},
        "arduino": {},
        "simulation": {"camera_width": 192, "camera_height": 192},
    }
)
scene = phaseloop.Scene.of(np.tile(np.linspace(0.1, 0.9, 80), (52, 1)))

with tempfile.TemporaryDirectory() as folder:
    with phaseloop.open_table(rig) as table:
        dataset = phaseloop.measure_table(table, folder, patterns=16)
    calibration = phaseloop.fit_table(dataset, rig, folder, phaseloop.Fit(epochs=25))
    hologram = phaseloop.solve(scene, rig, phaseloop.Settings(calibration=folder))
    print(f"Predicted PSNR on the simulated table: {hologram.score.psnr_db[0]:.1f} dB")
