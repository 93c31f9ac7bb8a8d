"""The iris's size and centre: a tilted beam is steered outward until it is cut off."""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import torch

from phaseloop.calib.station import Finding, Station
from phaseloop.errors import DeviceError
from phaseloop.files import plots
from phaseloop.files.calibration import NO_IRIS, Iris
from phaseloop.optics.reconstruct import paths

_DIRECTIONS = np.arange(8) * math.pi / 4
_STRIDE = 0.1  # of the Nyquist frequency
_CUT = 0.5  # of the light one stride before; efficiency alone falls far slower
_HALVINGS = 5


def measure_iris(station: Station) -> Finding:
    rig, path = station.table.rig.only(station.colour), paths(station.rig)[0]
    stated = Iris(radius=rig.apertures[0]) if rig.apertures[0] else NO_IRIS
    plane = int(np.abs(path.distances).argmin())
    if abs(path.distances[plane]) * path.wavelength > 0.5 * min(path.shape):
        caption = "The planes are so far that tilted light misses the camera; the rig's iris holds."
        return Finding({"iris": stated}, _drawing(stated, stated, np.zeros((0, 2))), caption)

    station.aim(plane, coded=True)  # every code holds the same light
    y, x = (torch.arange(length, dtype=torch.float64) for length in rig.shape)

    def light(direction: float, radius: float) -> float:
        half_turns = radius * (math.sin(direction) * y[:, None] + math.cos(direction) * x)
        return float(station.see(math.pi * (half_turns % 2)).mean())

    edges, guess = [], stated.radius
    for direction in _DIRECTIONS:
        limit = 0.99 / max(abs(math.sin(direction)), abs(math.cos(direction)))
        if radius := _edge(cache(partial(light, direction)), guess, limit):
            edges.append((radius * math.sin(direction), radius * math.cos(direction)))
            guess = radius
    points, iris = np.array(edges).reshape(-1, 2), NO_IRIS
    caption = "No iris cuts what the SLM can steer."
    if len(points) >= 4:
        iris = _circle(points)
        caption = (
            f"The radius is {iris.radius:.3f} of the Nyquist frequency; the centre is off by "
            f"{iris.down / iris.radius:+.1%} of it down and "
            f"{iris.across / iris.radius:+.1%} across."
        )
    elif len(points):
        raise DeviceError("The iris cuts the light on one side only; centre it on the beam.")
    return Finding({"iris": iris}, _drawing(iris, stated, points), caption)


def _edge(light: Callable[[float], float], guess: float, limit: float) -> float | None:
    """Where the amplitude halves. The stride round the guess is tried first."""
    near = [guess - _STRIDE / 2] if _STRIDE < guess < limit - _STRIDE / 2 else []
    for inner in *near, *np.arange(0, limit, _STRIDE / 2 + 0.02).round(3):
        outer = min(inner + _STRIDE, limit)
        if light(outer) < _CUT * light(inner) and light(inner) > 0.2 * light(0.0):
            half = light(outer) + (light(inner) - light(outer)) / 4
            for _ in range(_HALVINGS):
                middle = (inner + outer) / 2
                inner, outer = (middle, outer) if light(middle) > half else (inner, middle)
            return float(inner + outer) / 2
    return None


def _circle(points: np.ndarray) -> Iris:
    terms = np.c_[2 * points, np.ones(len(points))]
    down, across, rest = np.linalg.lstsq(terms, np.square(points).sum(1), None)[0]
    radius = math.sqrt(rest + down**2 + across**2)
    if np.abs(np.hypot(*(points - [down, across]).T) / radius - 1).max() > 0.15:
        raise DeviceError("The iris's edge is far from round; check what else cuts the beam.")
    return Iris(radius=round(radius, 4), down=round(down, 4), across=round(across, 4))


def _drawing(iris: Iris, stated: Iris, points: np.ndarray) -> bytes:
    figure, (axes,) = plots.panels(1)
    angle = np.linspace(0, 2 * math.pi, 200)
    for one, style, label in (iris, "-", "measured"), (stated, ":", "the rig file"):
        across, down = one.radius * np.cos(angle), one.radius * np.sin(angle)
        axes.plot(one.across + across, one.down + down, style, label=label)
    axes.plot(points[:, 1], points[:, 0], "k.")
    axes.set(xlim=(-1, 1), ylim=(1, -1), aspect=1, xlabel="frequency, over Nyquist")
    axes.legend(loc="center")
    return plots.png(figure)
