"""How good a calibration is, on the simulated table: `python -m bench.calibration --help`."""
