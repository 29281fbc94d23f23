"""The library behind the package, which python/native builds, and the lifetime of its objects."""

import ctypes
import errno
import os
import threading
import weakref
from collections.abc import Callable, Iterable
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint32, c_uint64
from pathlib import Path


class _Reply(ctypes.Structure):
    _fields_ = [("code", c_int), ("data", ctypes.c_void_p), ("size", c_size_t)]


_STRINGS = POINTER(c_char_p)


class SourceArgument(ctypes.Structure):
    """The struct of native/source.h."""

    _fields_ = [
        ("path", c_char_p),
        ("contents", c_char_p),
        ("size", c_size_t),
        ("fd", c_int),
        ("input_shapes", c_char_p),
        ("signature", c_char_p),
        ("outputs", _STRINGS),
        ("inputs", _STRINGS),
        ("name", c_char_p),
    ]


_PARAMETERS: dict[str, list[type]] = {
    "start": [c_char_p],
    "close": [c_uint64],
    "resolve_settings": [c_char_p, _STRINGS],
    "open_device": [_STRINGS, c_uint32, c_bool],
    "describe_device": [c_uint64],
    "setting": [c_uint64, c_char_p],
    "add_fault": [c_uint64, c_char_p],
    "clear_fault": [c_uint64, c_uint32],
    "list_faults": [c_uint64],
    "read_input": [c_char_p, c_size_t, c_uint32, c_char_p, c_char_p],
    "pixel_range": [c_char_p, c_size_t, c_uint32],
    "read_labels": [c_char_p, c_size_t],
    "load": [c_uint64, POINTER(SourceArgument), c_bool],
    "new_stop": [],
    "stop": [c_uint64],
    "run": [c_uint64, POINTER(c_uint64), c_uint32, c_uint64],
    "profile": [c_uint64, c_char_p],
    "accuracy": [*[POINTER(SourceArgument)] * 2, _STRINGS, c_char_p, c_char_p, _STRINGS, c_uint64],
    "release": [],
}

_PACKAGE = Path(__file__).parent.resolve()
if not (_PACKAGE / "libtriv2.so").exists():
    raise ImportError(
        f"{_PACKAGE} is only the package's source; run scripts/build and set "
        "PYTHONPATH=build/python, or install the package with pip"
    )
_library = ctypes.CDLL(str(_PACKAGE / "libtriv2.so"))
_library.triv2_free.restype = None
_functions = {name: _library["triv2_" + name] for name in _PARAMETERS}
for _name, _function in _functions.items():
    _function.argtypes = _PARAMETERS[_name]
    _function.restype = POINTER(_Reply)


def call(name: str, *arguments: object) -> bytes:
    """Calls the library without the GIL. A failure is an OSError."""
    reply = _functions[name](*arguments)
    if not reply:
        return b""
    try:
        code, size = reply.contents.code, reply.contents.size
        data = bytes((ctypes.c_char * size).from_address(reply.contents.data))
    finally:
        _library.triv2_free(reply)
    if code != 0:
        raise OSError(code, data.decode(errors="replace"))
    return data


def parse(name: str, *arguments: object) -> bytes:
    """Calls a function that judges the user's file or text. Its refusal is a ValueError."""
    try:
        return call(name, *arguments)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EFBIG):
            raise
        raise ValueError(str(error.strerror).removeprefix("--set: ")) from None


def string(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} has a NUL character")
    return encoded


def strings(texts: Iterable[str]) -> object:
    encoded = [string(text) for text in texts]
    return (c_char_p * (len(encoded) + 1))(*encoded, None)


class Handle:
    """An object of the library, which lasts as long as this does, and only in this process."""

    def __init__(self, number: int) -> None:
        self.id = number
        self.pid = os.getpid()
        self.close = weakref.finalize(self, call, "close", number)


class Resource:
    """Holds a handle, which is opened on first use, and again in a forked child."""

    _lock = threading.RLock()

    def __init__(self, noun: str, parent: "Resource | None" = None) -> None:
        self.closed = False
        self._noun = noun
        self._handle: Handle | None = None
        self._children: weakref.WeakSet[Resource] = weakref.WeakSet()
        if parent is not None:
            with Resource._lock:
                parent._children.add(self)

    @property
    def handle(self) -> Handle | None:
        """The one that is open now, if any."""
        if self.closed:
            raise ValueError(f"the {self._noun} is closed")
        handle = self._handle
        return handle if handle is not None and handle.pid == os.getpid() else None

    def get(self, open_handle: Callable[[], Handle]) -> Handle:
        if handle := self.handle:
            return handle
        # Opening may be slow, so it takes no lock. Of two threads that open at once, one wins.
        opened = open_handle()
        with Resource._lock:
            self._handle = self.handle or opened
            return self._handle

    def release(self) -> None:
        """The handle lasts while calls still hold it. The next use opens a new one."""
        self._handle = None

    def close(self) -> None:
        with Resource._lock:
            self.closed = True
            for child in list(self._children):
                child.close()
            handle, self._handle = self._handle, None
        if handle is not None:
            handle.close()


os.register_at_fork(after_in_child=lambda: setattr(Resource, "_lock", threading.RLock()))

# A wheel brings its own worker program. Otherwise we are in PREFIX/lib/python3/dist-packages.
_PREFIX = _PACKAGE if (_PACKAGE / "libexec").is_dir() else _PACKAGE.parents[3]
call("start", string(_PREFIX / "bin"))
