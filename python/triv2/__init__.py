"""Runs quantized models on an emulated TRIV2 neural processor.

    model = triv2.load("model.tflite")
    (scores,) = model.run(picture)
    cycles = model.profile()["total_cycles"]

docs/python.md is the manual.
"""

from . import _native
from ._accuracy import AccuracyReport, accuracy
from ._device import Device, Fault, default_device
from ._model import Model, load
from ._tensor import Layer, Tensor

__all__ = [
    "AccuracyReport", "Device", "Fault", "Layer", "Model", "Tensor", "accuracy", "default_device",
    "load",
]
__version__ = _native.call("release").decode()
