"""Checks each load and store that Triton's interpreter makes, for bounds and for races."""

import numpy as np
import torch

_NOBODY, _SEVERAL = 0, -1


class _Memory:
    """The items of a launch's tensors, with the program that wrote each and that read it."""

    def __init__(self, tensors):
        self._regions = []
        for tensor in tensors:
            last = np.dot(np.subtract(tensor.shape, 1), tensor.stride())
            writer, reader = np.zeros((2, int(last) + 1), np.int32)
            self._regions.append((tensor.data_ptr(), tensor.element_size(), writer, reader))

    def check(self, addresses, program, writes):
        if not addresses.size:
            return
        lowest, highest = int(addresses.min()), int(addresses.max())
        for start, size, writer, reader in self._regions:
            if start <= lowest and highest < start + size * len(writer):
                items = (addresses - np.uint64(start)) // np.uint64(size)
                others = [
                    (by[items] != _NOBODY) & (by[items] != program) for by in (writer, reader)
                ]
                assert not others[0].any() and not (writes and others[1].any()), "programs race"
                if writes:
                    assert len(np.unique(items)) == len(items), "lanes race"
                    writer[items] = program
                else:
                    reader[items] = np.where(others[1], _SEVERAL, program)
                return
        raise AssertionError("an access is out of bounds")


def _scan_in_parallel(scan, inputs):
    """As a GPU does it. The interpreter's own goes item by item, a hundred times slower."""
    (values,), axis = inputs, scan.axis
    data, shift = values.handle.data, 1
    while shift < data.shape[axis]:
        pair = (scan.to_tensor(part, values.dtype) for part in (np.roll(data, shift, axis), data))
        joined = scan.combine_fn.fn(*pair).handle.data
        data, shift = np.where(np.indices(data.shape)[axis] < shift, data, joined), 2 * shift
    return [scan.to_tensor(data, values.dtype)]


def check_triton(monkeypatch):
    from triton.runtime.interpreter import GridExecutor, InterpreterBuilder, ScanOps

    launch, memory = GridExecutor.__call__, None
    load, store = InterpreterBuilder.create_masked_load, InterpreterBuilder.create_masked_store

    def checked_launch(executor, *arguments, **options):
        nonlocal memory
        memory = _Memory(filter(torch.is_tensor, arguments))
        launch(executor, *arguments, **options)

    def check(builder, pointers, mask, writes):
        assert max(builder.grid_dim[1:]) <= 65535, "a GPU has no such grid"
        addresses, used = np.broadcast_arrays(pointers.data, mask.data)
        program = 1 + np.ravel_multi_index(builder.grid_idx, builder.grid_dim)
        memory.check(addresses[used.astype(bool)], program, writes)

    def checked_load(builder, pointers, mask, *rest, **options):
        check(builder, pointers, mask, False)
        return load(builder, pointers, mask, *rest, **options)

    def checked_store(builder, pointers, values, mask, *rest, **options):
        check(builder, pointers, mask, True)
        return store(builder, pointers, values, mask, *rest, **options)

    monkeypatch.setattr(ScanOps, "generic_scan", _scan_in_parallel)
    monkeypatch.setattr(GridExecutor, "__call__", checked_launch)
    monkeypatch.setattr(InterpreterBuilder, "create_masked_load", checked_load)
    monkeypatch.setattr(InterpreterBuilder, "create_masked_store", checked_store)
