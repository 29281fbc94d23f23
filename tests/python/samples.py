"""The models and cases that the tests share."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import triv2
from numpy.typing import NDArray

EXAMPLES = Path(__file__).parents[2] / "examples"
SHAPES = EXAMPLES / "shapes"
MODEL = SHAPES / "model.tflite"
NAMES = ["circle", "cross", "ring", "square", "star", "triangle"]


def picture(name: str) -> NDArray[Any]:
    return np.fromfile(SHAPES / "cases" / name / "input0.bin", np.int8).reshape(1, 48, 48, 3)


def scores(name: str) -> bytes:
    """What TFLite's reference kernels give for the picture."""
    return (SHAPES / "cases" / name / "output0.bin").read_bytes()


def classify(model: triv2.Model, name: str) -> bytes:
    return bytes(model.run(picture(name))[0])


def public(relative: str) -> Path:
    """A path in the test data. Without that the test is skipped, or in CI fails."""
    path = Path(os.environ.get("TRIV2_TEST_DATA", ""), relative)
    if not path.exists():
        remedy = f"set TRIV2_TEST_DATA to a folder that has {relative}"
        assert "CI" not in os.environ, remedy
        pytest.skip(remedy)
    return path


def case_inputs(model: triv2.Model, case: Path) -> list[NDArray[Any]]:
    return [
        np.fromfile(case / f"input{i}.bin", tensor.dtype).reshape(tensor.shape)
        for i, tensor in enumerate(model.inputs)
    ]


def case_outputs(model: triv2.Model, case: Path) -> list[bytes]:
    return [(case / f"output{i}.bin").read_bytes() for i in range(len(model.outputs))]


def command(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def command_profile(*options: str) -> Any:
    return json.loads(command("triv2", "profile", MODEL, "--json", *options))["profiles"][0]
