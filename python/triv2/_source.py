"""A model's file, and what the compiler makes of it."""

import json
from dataclasses import dataclass, field
from typing import Any

from . import _native
from ._tensor import Tensor, tensor_from


@dataclass(frozen=True)
class Compiled:
    tvn: bytes = field(repr=False)
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    layers: list[dict[str, Any]]  # if they were kept: each one's place in the last output
    warnings: list[str]


@dataclass(frozen=True)
class Source:
    path: str
    contents: bytes = field(repr=False)
    input_shapes: tuple[tuple[int, ...], ...]
    signature: str
    outputs: tuple[str, ...]

    def compile(self, keep_layers: bool = False) -> Compiled:
        reply = _native.parse(
            "compile",
            _native.string(self.path),
            self.contents,
            len(self.contents),
            json.dumps(self.input_shapes).encode(),
            _native.string(self.signature),
            _native.strings(self.outputs),
            keep_layers,
        )
        text, _, tvn = reply.partition(b"\0")
        facts = json.loads(text)
        inputs, outputs = (tuple(map(tensor_from, facts[side])) for side in ("inputs", "outputs"))
        return Compiled(tvn, inputs, outputs, facts["layers"], facts["warnings"])
