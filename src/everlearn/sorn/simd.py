"""Integer dot products and distances in explicit vectors.

Left to itself, LLVM multiplies small integers in 32-bit lanes, at a third of the speed. With AVX2
these use its multiply-and-add instructions. Any other CPU gets the same sums from portable IR.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .compiled import Array, inlined, kernel

BLOCK_BYTES = 32
_SHORTS_A_BLOCK = BLOCK_BYTES // 2


def _vector(bits: int, lanes: int) -> Any:
    return ir.VectorType(ir.IntType(bits), lanes)


def _lanes(builder: Any, vector: Any, chosen: range) -> Any:
    return builder.shuffle_vector(vector, vector, _vector(32, len(chosen))(list(chosen)))


def _multiply_pairs(context: Any, builder: Any, left: Any, right: Any) -> Any:
    """Products added in pairs, at twice the bits. Of bytes, the left are unsigned."""
    bits, lanes = left.type.element.width, left.type.count
    result = _vector(2 * bits, lanes // 2)
    if "+avx2" in context.codegen().magic_tuple()[2]:
        name = "llvm.x86.avx2.pmadd." + ("ub.sw" if bits == 8 else "wd")
        signature = ir.FunctionType(result, [left.type, right.type])
        function = cgutils.get_or_insert_function(builder.module, signature, name)
        return builder.call(function, [left, right])
    wide = _vector(2 * bits, lanes)
    left = builder.zext(left, wide) if bits == 8 else builder.sext(left, wide)
    products = builder.mul(left, builder.sext(right, wide))
    return builder.add(*(_lanes(builder, products, range(first, lanes, 2)) for first in (0, 1)))


def _squared_differences(context: Any, builder: Any, left: Any, right: Any) -> Any:
    differences = builder.sub(left, right)
    return _multiply_pairs(context, builder, differences, differences)


def _byte_products(context: Any, builder: Any, unsigned: Any, signed: Any) -> Any:
    pairs = _multiply_pairs(context, builder, unsigned, signed)
    return _multiply_pairs(context, builder, pairs, pairs.type([1] * pairs.type.count))


def _sum_over_blocks(terms: Callable[..., Any], dtypes: tuple[Any, Any]) -> Any:
    """An intrinsic `(left, i, right, j, blocks)` that sums `terms` over the blocks of two rows."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        starts = []
        for k in (0, 2):
            kind, row = signature.args[k], arguments[k + 1]
            array = context.make_array(kind)(context, builder, arguments[k])
            start = cgutils.get_item_pointer(context, builder, kind, array, [row, row.type(0)])
            block = _vector(kind.dtype.bitwidth, 8 * BLOCK_BYTES // kind.dtype.bitwidth)
            starts.append(builder.bitcast(start, block.as_pointer()))
        total = cgutils.alloca_once_value(builder, _vector(32, BLOCK_BYTES // 4)(None))
        with cgutils.for_range(builder, arguments[4]) as loop:
            blocks = [builder.load(builder.gep(at, [loop.index]), align=1) for at in starts]
            builder.store(builder.add(builder.load(total), terms(context, builder, *blocks)), total)
        sums = builder.load(total)
        while (count := sums.type.count) > 1:
            halves = range(count // 2), range(count // 2, count)
            sums = builder.add(*(_lanes(builder, sums, half) for half in halves))
        return builder.extract_element(sums, ir.IntType(32)(0))

    def typed(_context: Any, left: Any, i: Any, right: Any, j: Any, blocks: Any) -> Any:
        if (left.dtype, right.dtype) == dtypes and left.layout == right.layout == "C":
            return types.int32(left, types.intp, right, types.intp, types.intp), generate
        return None

    return intrinsic(typed)


_sum_byte_products = _sum_over_blocks(_byte_products, (types.uint8, types.int8))
_sum_squared_differences = _sum_over_blocks(_squared_differences, (types.int16, types.int16))


@kernel
def byte_dots(rows: Array, others: Array, other: int, out: Array) -> None:
    """Of each uint8 row with one int8 row within ±64. The width is a multiple of BLOCK_BYTES."""
    blocks = rows.shape[1] // BLOCK_BYTES
    for row in range(len(out)):
        out[row] = _sum_byte_products(rows, row, others, other, blocks)


@inlined
def short_squared_distance(left: Array, i: int, right: Array, j: int) -> int:
    """Between two int16 rows. Each difference must fit 16 bits, and the result 32."""
    width = left.shape[1]
    total = _sum_squared_differences(left, i, right, j, width // _SHORTS_A_BLOCK)
    for column in range(width - width % _SHORTS_A_BLOCK, width):
        total += (np.int32(left[i, column]) - np.int32(right[j, column])) ** 2
    return int(total)
