"""The measurements of a table. Each takes a `Bench` and a colour, and returns a `Finding`.

One that fails raises `DeviceError`. None stores anything itself.
"""
