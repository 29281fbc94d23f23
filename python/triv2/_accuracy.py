"""Where a quantized model loses accuracy."""

import json
import os
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._device import assignment
from ._interrupt import call_interruptibly
from ._pixels import PixelRange, pixel_range_argument
from ._source import Source


class AccuracyReport(dict[str, Any]):
    """What `triv2 accuracy --json` prints. `text`, `csv` and `html` are its other forms."""

    text: str
    csv: str
    html: str

    def __str__(self) -> str:
        return self.text


def accuracy(
    model: str | os.PathLike[str],
    *inputs: str | os.PathLike[str] | NDArray[Any],
    reference: str | os.PathLike[str] | None = None,
    pixel_range: PixelRange | None = None,
    labels: str | os.PathLike[str] | None = None,
    settings: Mapping[str, object] | None = None,
    input_shapes: Sequence[Sequence[int]] = (),
    signature: str = "",
    outputs: Sequence[str] = (),
) -> AccuracyReport:
    """Compares a quantized .tflite or .circle model with a float baseline, layer by layer.

    For each input of the model, give a folder of pictures or tensors, a .npy stack, or an array
    whose first axis counts the inputs. The keywords are the options of `triv2 accuracy`.
    """
    source = Source.read(model, input_shapes, signature, outputs, name="")
    other = None if reference is None else Source.read(reference, (), "", (), name="")
    with tempfile.TemporaryDirectory() as folder:
        paths = []
        for index, each in enumerate(inputs):
            if isinstance(each, (str, os.PathLike)):
                paths.append(os.fspath(each))
            else:
                paths.append(os.path.join(folder, f"input{index}.npy"))
                np.save(paths[-1], np.ascontiguousarray(each))

        def judge(stop: int) -> bytes:
            return _native.parse(
                "accuracy",
                source.argument(),
                None if other is None else other.argument(),
                _native.strings(paths),
                pixel_range_argument(pixel_range),
                _native.string(labels or ""),
                _native.strings(assignment(*item) for item in (settings or {}).items()),
                stop,
            )

        forms = json.loads(call_interruptibly(judge))
    for warning in forms["warnings"]:
        warnings.warn(f"{source.path}: {warning}", stacklevel=2)
    report = AccuracyReport(json.loads(forms["json"]))
    report.text, report.csv, report.html = forms["text"], forms["csv"], forms["html"]
    return report
