"""A model's file, and what the compiler makes of it."""

import json
import operator
import os
import stat
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _native
from ._tensor import Tensor, tensor_from

_MAX_BYTES = 2**32
_MAX_BYTES_IN_MEMORY = 64 * 2**20
_PIECE_BYTES = 2**24


class _LargeFile:
    """A file that stays open in place of a copy in memory. It may be renamed or removed."""

    def __init__(self, path: str, fd: int) -> None:
        self._path = path
        self._fd = os.dup(fd)
        weakref.finalize(self, os.close, self._fd)
        self._stamp = self._current_stamp()

    def __len__(self) -> int:
        return self._stamp[0]

    def fileno(self) -> int:
        if self._current_stamp() != self._stamp:
            raise ValueError(f"{self._path} has been overwritten since its load; load it again")
        return self._fd

    def __reduce__(self) -> tuple[Any, ...]:
        offsets = range(0, len(self), _PIECE_BYTES)
        return bytes, (b"".join(os.pread(self.fileno(), _PIECE_BYTES, at) for at in offsets),)

    def _current_stamp(self) -> tuple[int, int]:
        status = os.fstat(self._fd)
        return status.st_size, status.st_mtime_ns


def _read(path: str) -> bytes | _LargeFile:
    too_large = ValueError(f"{path} is larger than the limit of {_MAX_BYTES} bytes")
    with open(path, "rb") as file:
        status = os.fstat(file.fileno())
        if status.st_size > _MAX_BYTES:
            raise too_large
        if stat.S_ISREG(status.st_mode):
            is_large = status.st_size > _MAX_BYTES_IN_MEMORY
            return _LargeFile(path, file.fileno()) if is_large else file.read()
        # A pipe or a device does not tell its size.
        contents = bytearray()
        while piece := file.read(_PIECE_BYTES):
            contents += piece
            if len(contents) > _MAX_BYTES:
                raise too_large
        return bytes(contents)


def _names(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


@dataclass(frozen=True)
class Source:
    path: str
    contents: bytes | _LargeFile = field(repr=False)
    input_shapes: tuple[tuple[int, ...], ...]
    signature: str
    outputs: tuple[str, ...]
    inputs: tuple[str, ...]
    name: str

    @staticmethod
    def read(
        path: str | os.PathLike[str],
        input_shapes: Sequence[Sequence[int]],
        signature: str,
        outputs: Sequence[str],
        name: str,
        inputs: Sequence[str] = (),
    ) -> "Source":
        shapes = tuple(tuple(map(operator.index, shape)) for shape in input_shapes)
        if not all(0 < size < 2**31 for shape in shapes for size in shape):
            raise ValueError(f"input_shapes is {shapes}, but must hold positive sizes")
        file = os.fspath(path)
        return Source(file, _read(file), shapes, signature, _names(outputs), _names(inputs), name)

    def argument(self) -> _native.SourceArgument:
        contents = self.contents
        return _native.SourceArgument(
            _native.string(self.path),
            contents if isinstance(contents, bytes) else None,
            len(contents),
            -1 if isinstance(contents, bytes) else contents.fileno(),
            json.dumps(self.input_shapes).encode(),
            _native.string(self.signature),
            _native.strings(self.outputs),
            _native.strings(self.inputs),
            _native.string(self.name),
        )


@dataclass(frozen=True)
class Description:
    """A compiled model, without its program and weights."""

    head: bytes = field(repr=False)  # the start of its .tvn file
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    facts: dict[str, Any] = field(repr=False)  # from native/description.cc


def load_on(device: int, source: Source, keep_layers: bool) -> tuple[_native.Handle, Description]:
    text, _, head = _native.parse("load", device, source.argument(), keep_layers).partition(b"\0")
    facts = json.loads(text)
    handle = _native.Handle(facts.pop("id"))
    inputs, outputs = (tuple(map(tensor_from, facts[side])) for side in ("inputs", "outputs"))
    return handle, Description(head, inputs, outputs, facts)
