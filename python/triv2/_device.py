"""An emulated device, with its settings and faults."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from . import _native


class Fault(NamedTuple):
    """A fault rule, with how many calls it has matched and how many of them it has acted on."""

    rule: str
    calls: int
    injected: int


def assignment(key: str, value: object) -> str:
    if isinstance(value, (list, tuple)):
        value = (" " if key == "fault.rules" else ",").join(map(str, value))
    return f"{key}={value}"


class Device:
    """An emulated TRIV2.

    This is /dev/triv2-`number` if that is the emulator and has these settings, and otherwise a
    device inside this process. With `private` it is always the latter. `settings` maps keys such
    as "device.tops" to values, and overrides the file `config`.

    A pickled copy, or the one in a forked child, opens a device of its own by the same rule.
    """

    def __init__(
        self,
        settings: Mapping[str, object] | None = None,
        *,
        config: str | os.PathLike[str] | None = None,
        number: int = 0,
        private: bool = False,
    ) -> None:
        if not 0 <= number < 2**32:
            raise ValueError(f"{number} is not a device's number")
        given = _native.strings(assignment(*item) for item in (settings or {}).items())
        resolved = _native.parse("resolve_settings", _native.string(config or ""), given)
        self.__setstate__((os.fsdecode(resolved).split("\0")[:-1], number, private))
        self._id()

    @property
    def description(self) -> str:
        """Which device this is, in the words of `triv2 infer`."""
        return _native.call("describe_device", self._id()).decode()

    def setting(self, key: str) -> str:
        """The device's value of a setting, such as "8" for "device.tops"."""
        return os.fsdecode(_native.parse("setting", self._id(), _native.string(key)))

    @contextlib.contextmanager
    def fault(self, rule: str) -> Iterator[None]:
        """Applies a fault rule, such as "RUN_INPUT:EIO,nth=2", for the length of a `with` block."""
        device = self._id()
        rule_id = int(_native.parse("add_fault", device, _native.string(rule)))
        try:
            yield
        finally:
            # The device may have been closed, or the rule cleared from outside.
            with contextlib.suppress(OSError):
                _native.call("clear_fault", device, rule_id)

    def faults(self) -> list[Fault]:
        """The rules that are in force."""
        return [Fault(**rule) for rule in json.loads(_native.call("list_faults", self._id()))]

    def close(self) -> None:
        """Closes the device and its models. Runs that have started still finish."""
        self._resource.close()

    def __enter__(self) -> "Device":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<triv2.Device {' '.join([str(self._number), *self._assignments])}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if self is _default:
            return default_device, ()
        return object.__new__, (type(self),), (self._assignments, self._number, self._private)

    def __setstate__(self, state: tuple[list[str], int, bool]) -> None:
        self._assignments, self._number, self._private = state
        self._resource = _native.Resource("device")

    def _id(self) -> int:
        return self._resource.get(self._open).id

    def _open(self) -> _native.Handle:
        assignments = _native.strings(self._assignments)
        number = _native.parse("open_device", assignments, self._number, self._private)
        return _native.Handle(int(number))


_default: Device | None = None


def default_device() -> Device:
    """The device that all of a process's models share, unless they are given another."""
    global _default
    with _native.Resource._lock:
        if _default is None or _default._resource.closed:
            _default = Device()
        return _default
