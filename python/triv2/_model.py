"""A model on a device."""

import contextlib
import ctypes
import json
import math
import os
import threading
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _residents
from ._device import Device, default_device
from ._interrupt import call_interruptibly
from ._pixels import PixelRange, pixel_range_argument
from ._source import Description, Source, load_on
from ._tensor import Layer, Tensor, as_input, tensor_from

Level = Literal["layer", "instruction", "operation"]


@dataclass(frozen=True)
class _Options:
    timeout: float = 60
    fresh_copies: bool = False
    keep_layers: bool = False


class _State:
    """What a model carries from one run to the next. All zeros are a fresh start."""

    def __init__(self, size: int) -> None:
        self.values = np.zeros(size, np.uint8)
        self.in_use = threading.Lock()
        self.pid = os.getpid()


class Model:
    """A model on a device, from `triv2.load`. Threads may run it at once, unless it has state.

    A pickled copy, or the one in a forked child, needs no file. It does not get the model's state.
    """

    def __init__(
        self,
        source: Source,
        device: Device,
        options: _Options,
        description: Description | None = None,
    ) -> None:
        """With a `description` this is a copy, which is loaded when it is first used."""
        self._source = source
        self._device = device
        self._options = options
        self._resource = _native.Resource("model", device._resource)
        self._state: _State | None = None
        if description is not None:
            self._description = description
        else:
            self._handle()
            self.reset()

    @property
    def device(self) -> Device:
        return self._device

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return self._description.inputs

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return self._description.outputs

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
        if self._description.facts["state_bytes"] == 0:
            reply = self._run_on(inputs + outputs)
        else:
            reply = self._run_with_state(inputs + outputs)
        for line in reply.splitlines():
            warnings.warn(line.decode(), stacklevel=2)
        return list(map(Tensor.dequantize, self.outputs, outputs)) if real else outputs

    def layers(self, *arrays: ArrayLike) -> list[Layer]:
        """What each operator of a source model gives for these inputs, in execution order.

        This runs a copy of the model from a fresh state.
        """
        with self._copy(keep_layers=True) as copy:
            kept = copy.run(*arrays)[-1].reshape(-1)
        layers = []
        for each in copy._description.facts["layers"]:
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
        with self._copy() as copy:
            copy.run(*(np.zeros(tensor.shape, tensor.dtype) for tensor in self.inputs))
            return copy._latest_profile(by)

    def read_input(
        self,
        path: str | os.PathLike[str],
        index: int = 0,
        *,
        pixel_range: PixelRange | None = None,
    ) -> NDArray[Any]:
        """The stored values for an input, from a picture or another file that `triv2 infer` takes.

        `pixel_range` gives the real values of black and white, for all channels or for each. It is
        needed if the model does not settle them.
        """
        index = range(len(self.inputs))[index]
        head, tensor = self._description.head, self.inputs[index]
        pairs = pixel_range_argument(pixel_range)
        reply = _native.parse("read_input", head, len(head), index, _native.string(path), pairs)
        warning, _, stored = reply.partition(b"\0")
        if warning:
            warnings.warn(f"{os.fspath(path)}: {warning.decode()}", stacklevel=2)
        return np.frombuffer(stored, tensor.dtype).reshape(tensor.shape).copy()

    def pixel_range(self, index: int = 0) -> list[tuple[float, float]] | None:
        """What `read_input` takes for black and white by default: a pair, or one for each channel.

        It is None if the model does not settle that.
        """
        index, head = range(len(self.inputs))[index], self._description.head
        pairs = json.loads(_native.call("pixel_range", head, len(head), index))
        return [(black, white) for black, white in pairs] or None

    def read_labels(self, path: str | os.PathLike[str] | None = None, index: int = 0) -> list[str]:
        """The names of an output's classes, from a file that `triv2 infer --labels` takes.

        Without a `path` they come from the model's metadata.
        """
        if path is None:
            return self._own_labels(index)
        count = math.prod(self.outputs[index].shape)
        reply = json.loads(_native.parse("read_labels", _native.string(path), count))
        if reply["warning"]:
            warnings.warn(f"{os.fspath(path)}: {reply['warning']}", stacklevel=2)
        return list(reply["names"])

    def reset(self) -> None:
        """Drops the state that a model such as an LSTM carries from one run to the next.

        Runs that have started finish on the old state.
        """
        self._state = _State(self._description.facts["state_bytes"])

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
        return Model, (self._source, self._device, self._options, self._description)

    def _handle(self) -> _native.Handle:
        handle = self._resource.get(self._load)
        _residents.note_use(self._resource, self._description.facts["segments"])
        return handle

    def _load(self) -> _native.Handle:
        keep_layers = self._options.keep_layers
        handle, self._description = load_on(self._device._id(), self._source, keep_layers)
        return handle

    def _run_on(self, arrays: list[NDArray[Any]]) -> bytes:
        """Takes the inputs, the outputs and any state. Gives the warnings."""
        model = self._handle()

        def run(stop: int) -> bytes:
            fields: list[int] = []
            for array in arrays:
                float_width = array.itemsize if array.dtype.kind == "f" else 0
                fields += array.ctypes.data, array.nbytes, float_width
            table = (ctypes.c_uint64 * len(fields))(*fields)
            return _native.call("run", model.id, table, timeout_ms, stop)

        timeout_ms = math.ceil(self._options.timeout * 1000)
        return call_interruptibly(run)

    def _run_with_state(self, arrays: list[NDArray[Any]]) -> bytes:
        state = self._own_state()
        if not state.in_use.acquire(blocking=False):
            raise ValueError(
                f"{self._source.path} carries state from run to run, and another thread is running "
                "it, so results would depend on which comes first. Load it once for each stream"
            )
        try:
            # A run that fails or is interrupted has changed only this copy.
            values = state.values.copy()
            reply = self._run_on([*arrays, values])
            state.values = values
        finally:
            state.in_use.release()
        return reply

    def _own_state(self) -> _State:
        state = self._state
        if state is not None and state.pid == os.getpid():
            return state
        if not self._options.fresh_copies:
            raise ValueError(
                f"{self._source.path} carries state from run to run, and this pickled or forked "
                "copy does not have it, so results would depend on how the work is shared out. "
                "Give each task a whole sequence and call reset() at its start, or load the model "
                "with fresh_copies=True"
            )
        state = self._state = _State(self._description.facts["state_bytes"])
        return state

    def _own_labels(self, index: int) -> list[str]:
        output = self._description.facts["outputs"][index]
        labels, classes = output["labels"], (1, *output["shape"])[-1]
        if not labels:
            raise ValueError(f"{self._source.path} has no labels for output {index}; give a file")
        if not output["labels_name_values"] and len(labels) != classes:
            raise ValueError(f"{self._source.path} has {len(labels)} labels for {classes} classes")
        return list(labels)

    def _copy(self, keep_layers: bool = False) -> "Model":
        options = _Options(self._options.timeout, keep_layers=keep_layers)
        return Model(self._source, self._device, options)

    def _latest_profile(self, by: Level) -> dict[str, Any]:
        model = self._handle()
        return dict(json.loads(_native.call("profile", model.id, by.encode()))["profiles"][0])


def load(
    path: str | os.PathLike[str],
    *,
    device: Device | None = None,
    input_shapes: Sequence[Sequence[int]] = (),
    signature: str = "",
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    name: str = "",
    timeout: float = 60,
    fresh_copies: bool = False,
) -> Model:
    """Loads a .tvn file, or compiles a quantized .tflite or .circle one.

    `input_shapes`, `signature`, `inputs`, `outputs` and `name` are the options of `triv2 compile`.
    A run that takes longer than `timeout` seconds fails. A pickled or forked copy of a model with
    state refuses to run until its `reset`, unless `fresh_copies` lets it start from a fresh state.
    """
    if not 0 < timeout <= 1_000_000:
        raise ValueError(f"the timeout is {timeout}, but must be up to 1000000 seconds")
    source = Source.read(path, input_shapes, signature, outputs, name, inputs)
    model = Model(source, device or default_device(), _Options(timeout, fresh_copies))
    for warning in model._description.facts["warnings"]:
        warnings.warn(f"{source.path}: {warning}", stacklevel=2)
    return model
