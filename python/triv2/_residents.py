"""Keeps the models that are on devices within the process's limit on descriptors.

Each buffer of a model is a descriptor. Where the limit cannot be raised far enough, the models that
have gone unused for longest leave their devices, and are loaded again when they are next used.
"""

import resource
import weakref

from . import _native

# Besides one for each segment: the program, the header, the layer table and the segment table, and
# an embedded device's copies of the first three.
_FIXED_DESCRIPTORS = 7

# Each model's descriptors, the one that was used last at the end.
_descriptors: "weakref.WeakKeyDictionary[_native.Resource, int]" = weakref.WeakKeyDictionary()


def note_use(model: _native.Resource, segments: int) -> None:
    with _native.Resource._lock:
        is_new = _descriptors.pop(model, None) is None
        if is_new:
            _make_room(segments + _FIXED_DESCRIPTORS)
        _descriptors[model] = segments + _FIXED_DESCRIPTORS


def _make_room(wanted: int) -> None:
    """Models get half of the limit, and the rest is the application's."""
    held = {model: count for model, count in _descriptors.items() if not model.closed}
    needed = 2 * (sum(held.values()) + wanted)
    limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limit < needed and limit < hard_limit:
        limit = min(2 * needed, hard_limit)
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard_limit))
    for model, count in held.items():
        if needed <= limit:
            break
        model.release()
        del _descriptors[model]
        needed -= 2 * count
