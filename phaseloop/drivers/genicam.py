"""A camera's settings (GenICam nodes), by name. PySpin's constants lack Grasshopper3 entries."""

from typing import Any

from phaseloop.errors import DeviceError

Value = bool | int | float | str  # a string is an enumeration's entry


class Nodes:
    def __init__(self, spin: Any, node_map: Any) -> None:
        self._spin, self._map = spin, node_map

    def set(self, name: str, value: Value) -> None:
        if not self.try_set(name, value):
            raise DeviceError(
                f"The camera cannot set {name} to {value}. Close SpinView, check the rig's "
                "[camera], or unplug the camera and plug it in again."
            )

    def try_set(self, name: str, value: Value) -> bool:
        """False if this model lacks the node or the entry, or has it locked."""
        spin, node = self._spin, self._node(name, type(value))
        if not (spin.IsAvailable(node) and spin.IsWritable(node)):
            return False
        if not isinstance(value, str):
            node.SetValue(value)
            return True
        entry = node.GetEntryByName(value)
        if not (spin.IsAvailable(entry) and spin.IsReadable(entry)):
            return False
        node.SetIntValue(entry.GetValue())
        return True

    def get(self, name: str, kind: type) -> Any:
        """None if it cannot be read."""
        node = self._node(name, kind)
        return node.GetValue() if self._spin.IsReadable(node) else None

    def text(self, name: str) -> str:
        return str(self._spin.CStringPtr(self._map.GetNode(name)).GetValue())

    def limits(self, name: str, kind: type) -> tuple[Any, Any]:
        node = self._node(name, kind)
        return node.GetMin(), node.GetMax()

    def execute(self, name: str) -> bool:
        node = self._spin.CCommandPtr(self._map.GetNode(name))
        if writable := bool(self._spin.IsWritable(node)):
            node.Execute()
        return writable

    def _node(self, name: str, kind: type) -> Any:
        pointer = {
            bool: "CBooleanPtr",
            int: "CIntegerPtr",
            float: "CFloatPtr",
            str: "CEnumerationPtr",
        }
        return getattr(self._spin, pointer[kind])(self._map.GetNode(name))
