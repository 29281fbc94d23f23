"""A model on a device."""

import contextlib
import ctypes
import functools
import json
import math
import operator
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._device import Device, default_device
from ._source import Compiled, Source
from ._tensor import Layer, Tensor, as_input, tensor_from

Level = Literal["layer", "instruction", "operation"]


class Model:
    """A model on a device, from `triv2.load`. Several threads may use it at once.

    A pickled copy, or the one in a forked child, needs no file and starts with a fresh state.
    """

    def __init__(self, source: Source, device: Device, timeout: float) -> None:
        if not 0 < timeout <= 1_000_000:
            raise ValueError(f"the timeout is {timeout}, but must be up to 1000000 seconds")
        self._source = source
        self._device = device
        self._timeout = timeout
        self._resource = _native.Resource("model", device._resource)

    @property
    def device(self) -> Device:
        return self._device

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return self._compiled.inputs

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return self._compiled.outputs

    def run(self, *arrays: ArrayLike, real: bool = False) -> list[NDArray[Any]]:
        """Runs the model on one array for each input, and gives a new array for each output.

        An array of the input's own type holds stored values, and one of floats holds real values.
        The outputs are stored values, or with `real` the real ones.
        """
        if len(arrays) != len(self.inputs):
            shapes = ", ".join(str(tensor.shape) for tensor in self.inputs)
            raise ValueError(
                f"the model takes {len(self.inputs)} array(s), of shape {shapes}, not {len(arrays)}"
            )
        inputs = [as_input(self.inputs[i], i, array) for i, array in enumerate(arrays)]
        outputs = [np.empty(tensor.shape, tensor.dtype) for tensor in self.outputs]
        fields: list[int] = []
        for array in inputs + outputs:
            float_width = array.itemsize if array.dtype.kind == "f" else 0
            fields += array.ctypes.data, array.nbytes, float_width
        table = (ctypes.c_uint64 * len(fields))(*fields)
        reply = _native.call("run", self._id(), table, math.ceil(self._timeout * 1000))
        for line in reply.splitlines():
            warnings.warn(line.decode(), stacklevel=2)
        return list(map(Tensor.dequantize, self.outputs, outputs)) if real else outputs

    def layers(self, *arrays: ArrayLike) -> list[Layer]:
        """What each operator of a .tflite model gives for these inputs, in execution order.

        This runs a copy of the model from a fresh state.
        """
        compiled = self._source.compile(keep_layers=True)
        with self._copy(compiled) as copy:
            kept = copy.run(*arrays)[-1].reshape(-1)
        layers = []
        for each in compiled.layers:
            tensor = tensor_from(each)
            stored = kept[each["offset"]:][:each["bytes"]].view(tensor.dtype).reshape(tensor.shape)
            layers.append(Layer(each["op_index"], each["op_name"], each["tensor"], tensor, stored))
        return layers

    def profile(self, by: Level = "layer") -> dict[str, Any]:
        """The profile of the latest run, as one entry of `profiles` in `triv2 profile --json`.

        If the device has none, a copy of the model runs on zeros: cycles do not depend on the data.
        """
        if by not in get_args(Level):
            raise ValueError(f"by is {by!r}, but must be one of {get_args(Level)}")
        with contextlib.suppress(FileNotFoundError):
            return self._latest_profile(by)
        with self._copy(self._compiled) as copy:
            copy.run(*(np.zeros(tensor.shape, tensor.dtype) for tensor in self.inputs))
            return copy._latest_profile(by)

    def read_input(
        self,
        path: str | os.PathLike[str],
        index: int = 0,
        *,
        pixel_range: tuple[float, float] | None = None,
    ) -> NDArray[Any]:
        """The stored values for an input, from a picture or another file that `triv2 infer` takes.

        `pixel_range` gives the real values of black and white.
        """
        index = range(len(self.inputs))[index]
        ends = None
        if pixel_range is not None:
            black, white = pixel_range
            if not math.isfinite(white - black):
                raise ValueError(f"pixel_range is {pixel_range}, but must be finite")
            ends = (ctypes.c_double * 2)(black, white)
        tvn, tensor = self._compiled.tvn, self.inputs[index]
        reply = _native.parse("read_input", tvn, len(tvn), index, _native.string(path), ends)
        warning, _, stored = reply.partition(b"\0")
        if warning:
            warnings.warn(f"{os.fspath(path)}: {warning.decode()}", stacklevel=2)
        return np.frombuffer(stored, tensor.dtype).reshape(tensor.shape).copy()

    def read_labels(self, path: str | os.PathLike[str], index: int = 0) -> list[str]:
        """A name for each score of an output, from a file that `triv2 infer --labels` takes."""
        count = math.prod(self.outputs[index].shape)
        reply = json.loads(_native.parse("read_labels", _native.string(path), count))
        if reply["warning"]:
            warnings.warn(f"{os.fspath(path)}: {reply['warning']}", stacklevel=2)
        return list(reply["names"])

    def reset(self) -> None:
        """Drops the state that a model such as an LSTM carries from one run to the next."""
        self._resource.release()

    def close(self) -> None:
        """Frees the model's memory on the device. Runs that have started still finish."""
        self._resource.close()

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<triv2.Model {self._source.path!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._source, self._device, self._timeout)

    @functools.cached_property
    def _compiled(self) -> Compiled:
        return self._source.compile()

    def _id(self) -> int:
        return self._resource.id(self._register)

    def _register(self) -> bytes:
        tvn = self._compiled.tvn
        return _native.call("register", self._device._id(), tvn, len(tvn))

    def _copy(self, compiled: Compiled) -> "Model":
        copy = Model(self._source, self._device, self._timeout)
        copy._compiled = compiled
        return copy

    def _latest_profile(self, by: Level) -> dict[str, Any]:
        return dict(json.loads(_native.call("profile", self._id(), by.encode()))["profiles"][0])


def load(
    path: str | os.PathLike[str],
    *,
    device: Device | None = None,
    input_shapes: Sequence[Sequence[int]] = (),
    signature: str = "",
    outputs: Sequence[str] = (),
    timeout: float = 60,
) -> Model:
    """Loads a .tvn file, or compiles a quantized .tflite one.

    `input_shapes`, `signature` and `outputs` are the options of `triv2 compile`. A run that takes
    longer than `timeout` seconds fails.
    """
    shapes = tuple(tuple(map(operator.index, shape)) for shape in input_shapes)
    if not all(0 < size < 2**31 for shape in shapes for size in shape):
        raise ValueError(f"input_shapes is {shapes}, but must hold positive sizes")
    names = (outputs,) if isinstance(outputs, str) else tuple(outputs)
    source = Source(os.fspath(path), Path(path).read_bytes(), shapes, signature, names)
    model = Model(source, device or default_device(), timeout)
    for warning in model._compiled.warnings:
        warnings.warn(f"{source.path}: {warning}", stacklevel=2)
    model._id()
    return model
