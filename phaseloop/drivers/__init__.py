"""Devices: the SLM and the operator's window over OpenGL, and webcams."""
