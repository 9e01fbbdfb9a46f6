"""Watching torch compute for one run, and writing down instructions that would do the same."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from harness.nn.trace import machine
from harness.nn.trace.program import STRIP, Buffer, Instruction
from harness.nn.trace.rules import BOOLEAN_RULES, RULES

_ELEMENTWISE = {
    name: getattr(machine, name.upper())
    for name in "add sub mul div maximum minimum lt le eq where exp log log1p sqrt tanh abs floor".split()  # noqa: SIM905
}
_REDUCTIONS = {"sum": machine.SUM, "amax": machine.AMAX, "argmax": machine.ARGMAX}
_UNSET = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}
_CONSTANTS = {"arange", "linspace", "scalar_tensor"} | {
    form.format(fill) for fill in ("zeros", "ones", "full") for form in ("{}", "{}_like", "new_{}")
}
_MOVES = {"clone", "_to_copy", "gather", "index_select", "scatter_add", "index_add"}
_RECORDED = {*_ELEMENTWISE, *_REDUCTIONS, *_UNSET, *_CONSTANTS, *_MOVES}
_BYTES = (torch.uint8, torch.bool)  # The machine holds these as floats.
_WRAPPING = {"add", "sub", "mul", "scatter_add", "index_add"}  # A float would not, where a byte does.

Operand = tuple[Buffer, int]


class Tracer(TorchDispatchMode):
    """Raises `NotImplementedError` at anything it cannot record.

    Values are known by their storage, so views cost nothing. What the tensors hold while tracing is of no account.
    """

    def __init__(self) -> None:
        super().__init__()
        self.instructions: list[Instruction] = []
        self.outside: list[Tensor] = []
        self._buffers: dict[int, Buffer] = {}  # By the address of their storage,
        self._alive: list[Tensor] = []  # which must therefore not be used twice.
        self._outside_bytes: set[int] = set()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # True would import the torch compiler, which takes seconds, only to switch it off.

    def declare(self, tensor: Tensor) -> None:
        """Make a contiguous tensor that exists outside the update the next outside buffer."""
        self._buffers[_storage(tensor)] = Buffer(tensor.numel() * _floats(tensor), outside=len(self.outside))
        self.outside.append(tensor)
        if tensor.dtype in _BYTES:
            self._outside_bytes.add(_storage(tensor))

    def emit(self, code: int, operands: Sequence[Tensor | Operand], *sizes: int) -> None:
        """Each tensor among `operands` must be contiguous."""
        places = [self._locate(operand) if isinstance(operand, Tensor) else operand for operand in operands]
        self.instructions.append(Instruction(code, places, sizes))

    def raw(self, tensor: Tensor) -> Operand:
        """An outside tensor in its own type."""
        return self._buffers[_storage(tensor)], 0

    def __torch_dispatch__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = func.overloadpacket.__name__, kwargs or {}
        with self:
            if (result := self._rewrite(func, name, args, kwargs)) is not NotImplemented:
                return result
        if func.is_view or name == "_unsafe_view":
            if func is torch.ops.aten.view.dtype:
                raise NotImplementedError(f"the operation {func}")
            return func(*args, **kwargs)
        if name == "copy_":
            buffer = self._buffers.get(_storage(args[0]))
            if buffer is None or buffer.constant is not None or _storage(args[0]) in self._outside_bytes:
                raise NotImplementedError("writing to a tensor that is not the learner's own float32 or int64")
            self._check_type(args[0])
            self._copy(args[0], args[1])
            return args[0]
        if "out" in kwargs or name not in _RECORDED:
            raise NotImplementedError(f"the operation {func}")
        out = self._fresh(func(*args, **kwargs).contiguous())
        if name in _UNSET or not (name in _CONSTANTS or out.is_floating_point()):
            out.zero_()  # So that it is a valid index, whatever the stand-in's values came to.
        self._record(name, out, args, kwargs)
        return out

    def _rewrite(self, func: Any, name: str, args: Any, kwargs: Any) -> Any:
        """The operation in terms of others, if it is to be recorded that way."""
        if name in RULES:
            return RULES[name](*args, **kwargs)
        if name in BOOLEAN_RULES and args[0].dtype == torch.bool:
            return BOOLEAN_RULES[name](*args)
        if name in ("add", "sub") and (alpha := kwargs.get("alpha", args[2] if len(args) > 2 else 1)) != 1:
            return getattr(torch, name)(args[0], args[1] * alpha)
        if name == "add" and args[0].dtype == torch.bool == getattr(args[1], "dtype", None):
            return torch.logical_or(*args[:2])
        if name in ("abs", "floor") and not args[0].is_floating_point():
            return torch.maximum(args[0], -args[0]) if name == "abs" and args[0].is_signed() else args[0].clone()
        if name == "_to_copy" and kwargs.get("dtype") == torch.bool:
            return args[0] != 0
        if name.endswith("_") and name != "copy_" and not name.endswith("squeeze_"):
            return args[0].copy_(getattr(torch.ops.aten, name[:-1])(*args, **kwargs))
        return func.decompose(*args, **kwargs)

    def _record(self, name: str, out: Tensor, args: Any, kwargs: Any) -> None:
        self._check_type(out)
        if kwargs.get("rounding_mode") or (out.dtype == torch.uint8 and name in _WRAPPING):
            raise NotImplementedError(f"{name} giving {out.dtype}")
        if name in _ELEMENTWISE:
            kind = torch.result_type(*args[:2]) if name in ("lt", "le", "eq") else out.dtype
            kinds = (torch.bool, kind, kind) if name == "where" else (kind, kind)
            inputs = [self._broadcast(arg, out.shape, each) for arg, each in zip(args, kinds, strict=False)]
            self.emit(_coded(_ELEMENTWISE[name], kind), [out, *inputs], out.numel())
        elif name in _REDUCTIONS:
            kind, dims = args[0].dtype if name == "argmax" else out.dtype, args[1] if len(args) > 1 else None
            self.emit(_coded(_REDUCTIONS[name], kind), [out, self._flat(args[0], kind)], *_around(args[0].shape, dims))
        elif name == "scalar_tensor":
            self._buffers[_storage(out)].constant = _bits(out)
        elif name in _CONSTANTS:
            self._copy(out, self._constant(out if name in ("arange", "linspace") else out.flatten()[0]))
        elif name in ("clone", "_to_copy"):
            self._copy(out, args[0])
        elif name not in _UNSET:
            self._index(name, out, *args, **kwargs)

    def _index(
        self, name: str, out: Tensor, x: Tensor, dim: int, index: Tensor, source: Any = None, **rest: Any
    ) -> None:
        before, length, after = _around(x.shape, dim)
        whole_rows = name.startswith("index")
        count = index.numel() if whole_rows else index.shape[dim]
        listed = out if source is None else source
        if rest.get("alpha", 1) != 1 or _around(listed.shape, dim) != (before, count, after):
            raise NotImplementedError(f"{name} on part of a tensor")
        if source is not None:
            self._copy(out, x)
        code, values = (machine.GATHER, x) if source is None else (machine.SCATTER_ADD, source)
        if not whole_rows and index.shape != listed.shape:
            raise NotImplementedError(f"{name} from part of a tensor")
        if source is not None and out.dtype == torch.bool:
            raise NotImplementedError(f"{name} giving {out.dtype}")
        operands = [out, self._flat(values, out.dtype), self._flat(index, torch.int64)]
        self.emit(_coded(code, out.dtype), operands, before, length, after, count, whole_rows)

    def tally(self, total: Tensor, value: Tensor) -> None:
        """Add the mean of a contiguous `value` to the outside float64 `total`."""
        self.emit(_coded(machine.TALLY, value.dtype), [self.raw(total), value], value.numel())

    def _broadcast(self, value: Any, shape: Sequence[int], kind: torch.dtype) -> Tensor:
        """An operand of an elementwise instruction that computes in `kind`."""
        if not self._is_number(value):
            return self._flat(value.expand(shape), kind)
        if kind == torch.int64:
            return self._constant(torch.full(shape, int(value)))
        number = torch.as_tensor(value, dtype=torch.float64).to(kind)
        copies = self._constant(number.expand(min(math.prod(shape), STRIP)))
        self._buffers[_storage(copies)].repeats = True
        return copies

    def _flat(self, value: Tensor, kind: torch.dtype) -> Tensor:
        """Contiguous, and held as the machine holds `kind`."""
        held_alike = (value.dtype == torch.int64) == (kind == torch.int64)
        return value if value.is_contiguous() and held_alike else self._clone(value, kind)

    def _clone(self, value: Tensor, kind: torch.dtype) -> Tensor:
        clone = self._fresh(torch.empty(value.shape, dtype=kind))
        self._copy(clone, value)
        return clone

    def _check_type(self, tensor: Tensor) -> None:
        if tensor.dtype not in (torch.float32, torch.int64, *_BYTES) or not tensor.numel():
            raise NotImplementedError(f"a tensor of {tensor.dtype} {list(tensor.shape)}")

    def _is_number(self, value: Any) -> bool:
        """Torch passes some Python numbers as tensors."""
        if not isinstance(value, Tensor):
            return True
        return value.ndim == 0 and (_storage(value) not in self._buffers or self._is_constant(value))

    def _copy(self, target: Tensor, source: Tensor) -> None:
        if self._is_number(source):
            source = self._constant(source.to(target.dtype))
        elif target.dtype == torch.uint8 and source.dtype not in _BYTES:
            raise NotImplementedError(f"{source.dtype} to {target.dtype}")
        elif target.dtype == torch.bool != source.dtype:
            with self:
                source = source != 0
        elif _floats(source) != _floats(target):
            if source.shape == target.shape and target.is_contiguous():
                code = machine.TO_INT64 if target.dtype == torch.int64 else machine.FROM_INT64
                self.emit(code, [target, self._flat(source, source.dtype)], target.numel())
                return
            source = self._clone(source, target.dtype)
        elif _storage(source) == _storage(target):
            source = self._clone(source, source.dtype)
        axes = _merge(target.shape, target.stride(), source.expand(target.shape).stride())
        if len(axes) > 4:
            raise NotImplementedError("a copy along more than four axes")
        lengths, target_strides, strides = zip(*[(1, 1, 1)] * (4 - len(axes)), *axes, strict=True)
        self.emit(_coded(machine.COPY, target.dtype), [target, source], *lengths, *target_strides, *strides)

    def _fresh(self, tensor: Tensor) -> Tensor:
        entries = tensor.untyped_storage().nbytes() // tensor.element_size()
        self._buffers[_storage(tensor)] = Buffer(entries * _floats(tensor))
        self._alive.append(tensor)
        return tensor

    def _constant(self, values: Tensor) -> Tensor:
        tensor = self._fresh(values.clone(memory_format=torch.contiguous_format))
        self._buffers[_storage(tensor)].constant = _bits(tensor)
        return tensor

    def _is_constant(self, tensor: Tensor) -> bool:
        return getattr(self._buffers.get(_storage(tensor)), "constant", None) is not None

    def _locate(self, tensor: Tensor) -> Operand:
        buffer = self._buffers.get(_storage(tensor))
        if buffer is None:
            raise NotImplementedError("a tensor from outside the learner and its batch")
        self._check_type(tensor)
        if buffer.outside is not None and tensor.dtype in _BYTES:
            self._buffers[_storage(tensor)] = floats = Buffer(buffer.size)
            self.emit(machine.FROM_BYTE, [(floats, 0), (buffer, 0)], buffer.size)
            buffer = floats
        return buffer, int(tensor.storage_offset()) * _floats(tensor)


def _floats(tensor: Tensor) -> int:
    """The room that the machine gives each of its entries."""
    return 2 if tensor.dtype == torch.int64 else 1


def _coded(code: int, kind: torch.dtype) -> int:
    return code | machine.INTEGER if kind == torch.int64 else code


def _bits(tensor: Tensor) -> Tensor:
    return tensor.flatten().view(torch.float32) if tensor.dtype == torch.int64 else tensor.flatten().float()


def _storage(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _around(shape: Sequence[int], dims: int | Sequence[int] | None) -> tuple[int, int, int]:
    """The sizes before, along and after `dims`, which must be neighbours but for axes of length 1."""
    dims = [dims] if isinstance(dims, int) else dims or range(len(shape))
    chosen = {dim % len(shape) for dim in dims} if shape else {0}
    long = [axis for axis in chosen if shape and shape[axis] > 1] or [min(chosen)]
    first, last = min(long), max(long)
    if any(shape[axis] > 1 and axis not in chosen for axis in range(first, last)):
        raise NotImplementedError("a reduction over axes that lie apart")
    return math.prod(shape[:first]), math.prod(shape[first : last + 1]), math.prod(shape[last + 1 :])


def _merge(shape: Sequence[int], first: Sequence[int], second: Sequence[int]) -> list[tuple[int, int, int]]:
    """Axes as (length, stride, stride), with neighbours joined wherever both sets of strides allow."""
    axes: list[tuple[int, int, int]] = []
    for length, a, b in zip(shape, first, second, strict=True):
        if axes and axes[-1][1:] == (length * a, length * b):
            axes[-1] = (axes[-1][0] * length, a, b)
        elif length != 1:
            axes.append((length, a, b))
    return axes
