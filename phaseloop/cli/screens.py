"""Opens the operator's window, if there is a screen for it."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from phaseloop.errors import DeviceError
from phaseloop.runtime.devices import Table

if TYPE_CHECKING:
    from phaseloop.drivers.viewer import Viewer

_NO_SCREEN = DeviceError, ImportError, AttributeError, OSError  # the last three: no GL library


def has_screen(shape: tuple[int, int]) -> bool:
    try:
        from phaseloop.drivers.viewer import Viewer

        Viewer(shape, lambda key: None, None).close()
    except _NO_SCREEN:
        return False
    return True


def open_viewer(
    table: Table, on_key: Callable[[str], None], stack: ExitStack, needed: bool = False
) -> "Viewer | None":
    try:
        from phaseloop.drivers.viewer import Viewer

        return stack.enter_context(closing(Viewer(table.rig.region, on_key, table.display.name)))
    except _NO_SCREEN:
        if needed:
            raise
        return None
