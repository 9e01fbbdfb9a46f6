"""SciPy's single-precision matrix product, callable from kernels."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

# Linked by name rather than by address, so that cached code finds it again in another process.
binding.add_symbol("harness_sgemm", get_cython_function_address("scipy.linalg.cython_blas", "sgemm"))

AS_IS, TRANSPOSED = ord("N"), ord("T")


@intrinsic
def gemm(_typing: Any, a: Any, a_form: Any, b: Any, b_form: Any, c: Any, m: Any, n: Any, k: Any, keep: Any) -> Any:
    """c[m, n] = keep·c + a[m, k] @ b[k, n], on contiguous row-major float32 arrays, each as it is or transposed."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def data(index: int) -> Any:
            return context.make_array(signature.args[index])(context, builder, values[index]).data

        def pointer(value: Any) -> Any:
            return cgutils.alloca_once_value(builder, value)

        a_form, b_form = (builder.trunc(values[index], ir.IntType(8)) for index in (1, 3))
        m, n, k = (builder.trunc(size, ir.IntType(32)) for size in values[5:8])
        a_stride = builder.select(builder.icmp_signed("==", a_form, a_form.type(AS_IS)), k, m)
        b_stride = builder.select(builder.icmp_signed("==", b_form, b_form.type(AS_IS)), n, k)
        # Fortran is column-major, so ask for the transpose: c' = b' @ a'.
        arguments = [*map(pointer, (b_form, a_form, n, m, k, ir.FloatType()(1)))]
        arguments += [data(2), pointer(b_stride), data(0), pointer(a_stride), pointer(values[8]), data(4), pointer(n)]
        prototype = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, "harness_sgemm"), arguments)

    size = types.int64
    return types.void(a, size, b, size, c, size, size, size, types.float32), generate
