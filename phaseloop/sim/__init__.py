"""A simulated optical table behind the drivers' interfaces.

It shares no optics with the rest of phaseloop, so that a mistake of sign or encoding cannot cancel
itself, and it has more flaws than any model that is fitted to it.
"""
