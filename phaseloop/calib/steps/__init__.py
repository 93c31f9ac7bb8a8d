"""The measurements of a table. Each takes a `Station`, and returns a `Finding`.

One that fails raises `DeviceError`. None stores anything itself.
"""
