"""Opens the operator's window, if there is a screen for it."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from phaseloop.errors import DeviceError
from phaseloop.runtime.devices import Table

if TYPE_CHECKING:
    from phaseloop.drivers.viewer import Viewer


def open_viewer(
    table: Table, on_key: Callable[[str], None], stack: ExitStack, needed: bool = False
) -> "Viewer | None":
    try:
        from phaseloop.drivers.viewer import Viewer

        return stack.enter_context(closing(Viewer(table.rig.region, on_key, table.display.name)))
    except (DeviceError, ImportError, AttributeError, OSError):  # the last three: no GL library
        if needed:
            raise
        return None
