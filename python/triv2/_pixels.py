"""The real values that black and white stand for."""

import json
from collections.abc import Sequence

import numpy as np

# One pair for all channels, or one for each.
PixelRange = Sequence[float] | Sequence[Sequence[float]]


def pixel_range_argument(pixel_range: PixelRange | None) -> bytes:
    if pixel_range is None:
        return b"[]"
    pairs = np.atleast_2d(np.asarray(pixel_range, np.float64))
    if pairs.shape[1:] != (2,) or not np.isfinite(pairs).all():
        raise ValueError(
            f"pixel_range is {pixel_range}, but must be two finite numbers, or two for each channel"
        )
    return json.dumps(pairs.tolist()).encode()
