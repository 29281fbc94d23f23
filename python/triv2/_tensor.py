"""What a model takes and gives."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Tensor:
    """A tensor as the source model has it.

    A stored value stands for the real value `scale * (stored - zero_point)`. The scale is 0 if the
    tensor is not quantized.
    """

    name: str
    shape: tuple[int, ...]
    dtype: "np.dtype[Any]"
    scale: float
    zero_point: int

    def dequantize(self, stored: NDArray[Any]) -> NDArray[Any]:
        """The real values, as float32. Those of a tensor that is not quantized stay as they are."""
        if self.scale == 0:
            return stored
        return np.asarray((stored.astype(np.float64) - self.zero_point) * self.scale, np.float32)


@dataclass(frozen=True, eq=False)
class Layer:
    """What one operator of the source model wrote to one tensor."""

    op_index: int
    op_name: str
    tensor_index: int
    tensor: Tensor
    values: NDArray[Any]


def tensor_from(fields: dict[str, Any]) -> Tensor:
    shape, dtype = tuple(fields["shape"]), np.dtype(fields["dtype"])
    return Tensor(fields["name"], shape, dtype, fields["scale"], fields["zero_point"])


def _takes_exactly(tensor: Tensor, array: NDArray[Any]) -> bool:
    """Whether the array's integers can only mean themselves, and all fit the tensor's type."""
    if tensor.scale != 0 or array.dtype.kind not in "biu":
        return False
    return bool(np.array_equal(array.astype(tensor.dtype), array))


def as_input(tensor: Tensor, index: int, given: ArrayLike) -> NDArray[Any]:
    """A dense array that has the tensor's own type, or else real values as float32 or float64."""
    array = np.asarray(given)
    if array.shape == tensor.shape and array.dtype == tensor.dtype:
        return np.ascontiguousarray(array)

    title = f"input {index} ({tensor.name!r})" if tensor.name else f"input {index}"
    if array.shape != tensor.shape:
        hint = "; array[None] adds the batch axis" if (1, *array.shape) == tensor.shape else ""
        raise ValueError(f"{title} has the shape {tensor.shape}, not {array.shape}{hint}")
    if array.dtype.newbyteorder("=") == tensor.dtype or _takes_exactly(tensor, array):
        return np.ascontiguousarray(array, tensor.dtype)
    takes_reals = tensor.scale != 0 or tensor.dtype.kind == "f"
    if array.dtype.kind == "f" and takes_reals:
        return np.ascontiguousarray(array, np.float32 if array.itemsize <= 4 else np.float64)

    wanted = f"stored values of {tensor.dtype}" + (" or real ones as floats" * (tensor.scale != 0))
    hint = ""
    if array.dtype == np.uint8 and tensor.dtype == np.int8:
        hint = "; for pixels, give (array.astype('int16') - 128).astype('int8')"
    raise TypeError(f"{title} takes {wanted}, not these of {array.dtype}{hint}")
