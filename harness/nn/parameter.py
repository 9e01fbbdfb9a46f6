"""A tensor that kernels can reach as well."""

from typing import Any

from torch import Tensor


class Parameter:
    """`tensor` [R, ...] for torch and, on the CPU, `array`: the same memory for NumPy."""

    __slots__ = ("array", "tensor")

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor
        self.array: Any = tensor.detach().numpy() if tensor.is_cpu else None

    def __reduce__(self) -> tuple[type, tuple[Tensor]]:
        return Parameter, (self.tensor,)  # Pickled apart, the two would no longer share memory.
