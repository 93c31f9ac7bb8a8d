"""Tensors whose device is the GPU and whose memory is the host's, and the operations on them."""

import torch
from torch import Tensor
from torch.utils._mode_utils import no_dispatch
from torch.utils._python_dispatch import TorchDispatchMode

from tests.support.pretend_gpu import graphs, streams

GPU, CPU = torch.device("cuda", 0), torch.device("cpu")
aten = torch.ops.aten
_COPIES = {aten.copy_, aten._to_copy}
_INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
_TAKES_HOST_SCALARS = _INDEXING | {aten.fill_, aten.masked_fill, aten.masked_fill_}
_WAITS = {aten._linalg_check_errors, aten.histc, aten.bincount}


class GpuTensor(Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, host, allocation):
        layout = host.shape, host.stride(), host.storage_offset()
        self = Tensor._make_wrapper_subclass(cls, *layout, dtype=host.dtype, device=GPU)
        torch._C._set_conj(self, host.is_conj())
        torch._C._set_neg(self, host.is_neg())
        self.host, self.allocation = host, allocation
        return self

    @classmethod
    def __torch_dispatch__(cls, operation, types, arguments, options):
        return operate(operation, arguments, options)

    @property
    def span(self):
        """The first and last bytes in its allocation."""
        host, size = self.host, self.host.element_size()
        last = sum(
            (count - 1) * step for count, step in zip(host.shape, host.stride(), strict=True)
        )
        return host.storage_offset() * size, (host.storage_offset() + last + 1) * size

    def data_ptr(self):
        return self.host.data_ptr()

    def untyped_storage(self):
        return self.host.untyped_storage()

    def record_stream(self, stream):
        self.allocation.lent_to.add(stream)

    def tolist(self):
        return self.cpu().tolist()

    def __deepcopy__(self, memo):
        copy = self.detach().clone()
        is_parameter = isinstance(self, torch.nn.Parameter)
        return torch.nn.Parameter(copy, self.requires_grad) if is_parameter else copy

    def __format__(self, style):
        return format(self.cpu(), style)

    def __repr__(self):
        return f"{self.host!r} on the pretend GPU"


class EveryOperation(TorchDispatchMode):
    """To see those that make a GPU tensor from none."""

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # nothing is compiled, and its wrapper is slow

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        return operate(operation, arguments, options or {})


def operate(operation, arguments, options):
    given = _tensors([*arguments, *options.values()])
    on_gpu = [tensor for tensor in given if isinstance(tensor, GpuTensor)]
    to_gpu = options["device"].type == "cuda" if options.get("device") else bool(on_gpu)
    if operation.overloadpacket is aten.copy_:
        to_gpu = arguments[0].is_cuda
    if not (on_gpu or to_gpu):
        return operation(*arguments, **options)
    _keep_rules(operation, arguments, options, given, to_gpu)
    names = [argument.name for argument in operation._schema.arguments]
    named = dict(zip(names, arguments, strict=False)) | options
    changed = [
        a.name for a in operation._schema.arguments if a.alias_info and a.alias_info.is_write
    ]
    written = [t for t in _tensors([named.get(name) for name in changed]) if t.is_cuda]
    arguments, options = _on_host(arguments), {k: _on_host(v) for k, v in options.items()}
    with graphs.lock:
        if graph := graphs.capturing():
            graph.borrow(on_gpu)
        result, made = operation(*arguments, **options), []
        wrapped = _wrapped(result, on_gpu, written, made) if to_gpu else result
        if not (written or made or not to_gpu or not _tensors([result])):
            return wrapped  # a view
        reads = not operation.__name__.startswith("new_") and "_like" not in operation.__name__
        uses = [(t, False) for t in on_gpu if reads] + [(t, True) for t in written + made]
        outputs = [(i, t.host) for i, t in enumerate(_tensors([wrapped])) if t.is_cuda and made]

        def again():
            results = _tensors([operation(*arguments, **options)])
            for index, output in outputs:
                output.copy_(results[index])

        _note(operation.__name__, again, uses, made)
        if why := _why_it_waits(operation, given, to_gpu, named):
            graphs.wait_for_gpu(why)
    return wrapped


def launch(name, kernel, arguments):
    """Runs `kernel(*arguments)` on host memory. What it changes counts as written."""
    tensors = _tensors(arguments)
    assert all(tensor.is_cuda for tensor in tensors), f"{name} was given a tensor of the host"
    arguments = _on_host(arguments)
    with graphs.lock, no_dispatch():
        if graph := graphs.capturing():
            graph.borrow(tensors)
        before = [_memory(tensor).clone() for tensor in tensors]
        kernel(*arguments)
        uses = [(t, not torch.equal(_memory(t), b)) for t, b in zip(tensors, before, strict=True)]
        _note(name, lambda: kernel(*arguments), uses)


def _note(name, work, uses, made=()):
    for tensor, writes in uses:
        tensor.allocation.use(*tensor.span, writes)
    if graph := graphs.capturing():
        graph.record(work, uses, made)


def _keep_rules(operation, arguments, options, given, to_gpu):
    kind = operation.overloadpacket
    if to_gpu and options.get("generator"):
        raise RuntimeError(f"{operation} on the GPU was given a generator of the host")
    if kind in _COPIES or "_like" in operation.__name__ or operation.__name__.startswith("new_"):
        return
    excused = _tensors(arguments[1]) if kind in _INDEXING and arguments[0].is_cuda else []
    scalars = torch.Tag.pointwise in operation.tags or kind in _TAKES_HOST_SCALARS
    for tensor in given:
        changed = operation._schema.is_mutable and tensor is arguments[0]
        allowed = (scalars and not tensor.ndim and not changed) or any(tensor is t for t in excused)
        if not (tensor.is_cuda or allowed):
            raise RuntimeError(f"{operation} was given tensors of both the GPU and the host")


def _why_it_waits(operation, given, to_gpu, named):
    kind = operation.overloadpacket
    if kind in _COPIES:
        crosses = any(tensor.is_cuda != to_gpu for tensor in given)
        return crosses and "a copy between the host and the GPU"
    if kind in _INDEXING:
        indices = _tensors(named["indices"])
        fills = "values" in named and not named["values"].is_cuda and len(indices) == 1
        counts = any(index.dtype == torch.bool for index in indices) and not fills
        return (counts or not all(index.is_cuda for index in indices)) and "that indexing"
    asks = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operation.tags)
    return (asks or kind in _WAITS) and not named.get("output_size") and str(operation)


def _wrapped(result, given, written, made):
    if isinstance(result, list | tuple):
        return type(result)(_wrapped(part, given, written, made) for part in result)
    if not isinstance(result, Tensor):
        return result
    for tensor in written:
        if tensor.host is result:
            if tensor.shape != result.shape or tensor.stride() != result.stride():
                with no_dispatch(), torch._C._PreserveDispatchKeyGuard():  # as after `squeeze_`
                    torch._C._set_meta_in_tls_dispatch_include(True)
                    tensor.as_strided_(result.shape, result.stride())
            return tensor
    for tensor in given:
        if torch._C._is_alias_of(tensor.host, result):
            return GpuTensor(result, tensor.allocation)
    made.append(GpuTensor(result, streams.Allocation()))
    return made[-1]


def _on_host(value):
    if isinstance(value, list | tuple):
        return type(value)(map(_on_host, value))
    if isinstance(value, torch.device):
        return CPU
    return value.host if isinstance(value, GpuTensor) else value


def _tensors(values):
    flat = (part for v in values for part in (v if isinstance(v, list | tuple) else [v]))
    return [value for value in flat if isinstance(value, Tensor)]


def _memory(tensor):
    start, stop = tensor.span
    return torch.empty(0, dtype=torch.uint8).set_(tensor.host.untyped_storage()[start:stop])
