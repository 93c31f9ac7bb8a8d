"""The real firmware, compiled and running in simavr."""

import shutil
import subprocess
import threading
from pathlib import Path

from phaseloop.rig import COLOURS
from tests.support.needs import need
from tests.support.samples import phaseloop

SYNC_MICROS = 16666


def build(folder):
    """From the sketch that users get."""
    need(
        shutil.which("arduino-builder") and Path("/usr/include/simavr").exists(),
        "simavr and the AVR tools",
    )
    assert phaseloop("firmware", folder) == 0
    (folder / "build").mkdir()
    sketch = "-hardware /usr/share/arduino/hardware -hardware /usr/share/arduino-builder"
    sketch += " -tools /usr/bin -fqbn arduino:avr:uno"
    sketch += " -prefs compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"  # for Debian's core
    command = ["arduino-builder", "-compile", *sketch.split(), "-build-path", folder / "build"]
    subprocess.run([*command, folder / "phaseloop_uno/phaseloop_uno.ino"], check=True)
    source = Path(__file__).with_name("board.c")
    subprocess.run(
        [
            "gcc",
            "-O2",
            source,
            "-I/usr/include/simavr",
            "-lsimavr",
            "-lelf",
            "-o",
            folder / "board",
        ],
        check=True,
    )
    return folder


class Board:
    def __init__(self, built, reply_lag=0):
        command = [
            built / "board",
            built / "build/phaseloop_uno.ino.elf",
            str(SYNC_MICROS),
            str(reply_lag),
        ]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.port = self._process.stdout.readline().strip()
        self.events, self.on_trigger = [], lambda seconds: None
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        for line in self._process.stdout:
            if line[0].isdigit():
                time, name, value = line.split()
                self.events.append((float(time), name, int(value)))
                if (name, value) == ("trigger", "1"):
                    self.on_trigger(float(time) * 1e-6)

    def tell(self, letter):
        self._process.stdin.write(letter)
        self._process.stdin.flush()

    def times(self, name, value=None):
        """In microseconds."""
        return [t for t, n, v in list(self.events) if n == name and value in (None, v)]

    def now(self):
        return self.events[-1][0] if self.events else 0

    def lit(self):
        return [c for c in COLOURS if len(self.times(c, 1)) > len(self.times(c, 0))]

    def last_light(self):
        return max(time for colour in COLOURS for time in self.times(colour))

    def close(self):
        self._process.stdin.close()
        self._process.wait()
        self._reader.join()
        self._process.stdout.close()
