"""Devices: the SLM and the operator's window, cameras, the Arduino and the lens."""
