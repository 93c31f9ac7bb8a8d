"""What happened to each frame, in memory that does not grow."""

from typing import Any

import numpy as np

KEPT_FRAMES = 2**16  # 18 minutes at 60 a second; the counts cover the whole run
_ROW = np.dtype(
    [
        ("id", "i8"),
        ("flip", "f8"),
        ("work", "f4"),
        ("latency", "f4"),
        ("iterations", "i4"),
        ("late", "?"),
    ]
)


class Telemetry:
    def __init__(self) -> None:
        self.frames = self.late = self.dropped = 0
        self._rows = np.zeros(KEPT_FRAMES, _ROW)
        self._first_flip = 0.0

    def record(
        self, id: int, flip: float, work: float, latency: float, iterations: int, late: bool
    ) -> None:
        self._first_flip = self._first_flip if self.frames else flip
        self._rows[self.frames % KEPT_FRAMES] = id, flip, work, latency, iterations, late
        self.frames += 1
        self.late += late

    def recent(self, count: int = KEPT_FRAMES) -> np.ndarray:
        """The last rows, oldest first. Times are in seconds."""
        first = max(0, self.frames - min(count, KEPT_FRAMES))
        return self._rows[np.arange(first, self.frames) % KEPT_FRAMES]

    @property
    def seconds(self) -> float:
        """From the first flip to the last."""
        return float(self.recent(1)["flip"][0] - self._first_flip) if self.frames else 0.0

    def status(self) -> str:
        rows = self.recent(30)
        if len(rows) < 2:
            return "starting"
        fps = (len(rows) - 1) / max(np.ptp(rows["flip"]), 1e-9)
        return (
            f"frame {self.frames}  {fps:.1f}/s  {rows['iterations'][-1]} iterations  "
            f"work {1e3 * rows['work'].mean():.1f} ms  late {self.late}  dropped {self.dropped}"
        )

    def summary(self) -> dict[str, Any]:
        rows, seconds = self.recent(), self.seconds
        return {
            "frames": self.frames,
            "late": self.late,
            "dropped": self.dropped,
            "seconds": round(seconds, 3),
            "fps": round((self.frames - 1) / seconds, 2) if seconds else None,
            "iterations": _spread(rows["iterations"]),
            "work_ms": _spread(1e3 * rows["work"]),
            "frame_time_ms": _spread(1e3 * np.diff(rows["flip"])),
            "latency_ms": _spread(1e3 * rows["latency"]),
        }


def _spread(values: np.ndarray) -> dict[str, float] | None:
    if not len(values):
        return None
    percentiles = np.percentile(values.astype(float), [0, 50, 99, 100]).round(2).tolist()
    return dict(zip(("min", "median", "p99", "max"), percentiles, strict=True))
