#!/usr/bin/python3
"""What `model.run` costs, against a request through the C library.

    PYTHONPATH=build/python build/bin/triv2 run -- bench/python/run_cost.py MODEL.tvn [ROUNDS]

Each round times the model once in each way, and ratios are taken within a round, so that a change
in the machine's load affects both sides. An untimed run comes first, since the way before may have
had another worker. The model has one input, which is filled with noise.
"""

import ctypes
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import triv2

WARM_UP_ROUNDS = 10
Way = Callable[[], float]


def through_c(path: str, stored: bytes) -> Way:
    build = Path(triv2.__file__).resolve().parents[4]
    library = ctypes.CDLL(str(build / "bench/libtimed_request.so"))
    library.request.restype = ctypes.c_double
    if library.prepare(os.fsencode(path), stored) != 0:
        sys.exit("the C library cannot run the model; is this under `triv2 run`?")

    def way() -> float:
        seconds: float = library.request()
        return seconds if seconds >= 0 else sys.exit("a request failed")

    return way


def through_python(model: triv2.Model, array: object) -> Way:
    def way() -> float:
        start = time.perf_counter()
        model.run(array)
        return time.perf_counter() - start

    return way


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    path, rounds = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 300
    model = triv2.load(path)
    (tensor,) = model.inputs
    array = np.random.default_rng(0).integers(0, 256, tensor.shape).astype(tensor.dtype)
    embedded = triv2.load(path, device=triv2.Device(private=True))
    ways = {
        "The C library, on device buffers": through_c(path, array.tobytes()),
        "model.run, on the same device": through_python(model, array),
        "model.run, on an embedded device": through_python(embedded, array),
        "model.run, from real values": through_python(model, tensor.dequantize(array)),
    }
    names = list(ways)
    times: list[dict[str, float]] = []
    shuffle = np.random.default_rng(0).permutation
    for _ in range(WARM_UP_ROUNDS + rounds):
        times.append({})
        for i in shuffle(len(names)):
            ways[names[i]]()
            times[-1][names[i]] = ways[names[i]]()
    del times[:WARM_UP_ROUNDS]

    print(f"{f'Median of {rounds} rounds':<36} {'ms':>8} {'ratio':>7}")
    for name in names:
        ratio = median(each[name] / each[names[0]] for each in times)
        print(f"{name:<36} {1000 * median(each[name] for each in times):>8.3f} {ratio:>7.3f}")


if __name__ == "__main__":
    main()
