#!/usr/bin/env python3
"""Measures the time and peak memory of `triv2 compile` on models that are made to strain it.

Some are nearly all weights, and their memory is compared with the file's size. The others keep
thousands of tensors alive at once, and should cost in proportion. Needs TensorFlow's schema, GNU
time, and a release build.
"""
import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/compiler/fixtures"))
import reference  # noqa: E402
from check_cases import TRIV2  # noqa: E402
from graph_builder import Graph  # noqa: E402

MEGABYTE = 1e6
ROUNDS = 5


def dense_layers(count: int, width: int, dtype: str) -> Graph:
    g = Graph([count], dtype)
    x = g.input([1, width])
    for layer in range(count):
        weights = g.constant(g.noise([width, width], "int8") | 1, scale=1e-4, zero_point=0)
        result = g.output([1, width]) if layer == count - 1 else g.tensor([1, width])
        g.add("FULLY_CONNECTED", [x, weights, None], [result], "FullyConnected")
        x = result
    return g


def live_tensors(count: int) -> Graph:
    """Tensors of many sizes, all of which the last operator reads."""
    g = Graph([count], "int8")
    x = g.input([1, 256])
    sizes = [g.between(1, 256) for _ in range(count)]
    parts = [g.tensor([1, size], like=x) for size in sizes]
    for part in parts:
        begin = g.integers([0, 256 - part.shape[1]])
        g.add("SLICE", [x, begin, g.integers(part.shape)], [part])
    whole = g.output([1, sum(sizes)], like=x)
    g.add("CONCATENATION", parts[::-1], [whole], "Concatenation", axis=1)
    return g


def measure(graph: Graph) -> tuple[float, float, float]:
    """The file's megabytes, and the least milliseconds and peak megabytes of several rounds."""
    times, peaks = [], []
    with tempfile.TemporaryDirectory() as scratch:
        model, report = Path(scratch) / "model.tflite", Path(scratch) / "peak"
        size = model.write_bytes(reference.encode(graph.model))
        for _ in range(ROUNDS):
            start = time.perf_counter()
            # A child of this large process would be charged with its memory.
            subprocess.run(["time", "--format=%M", "--output", report, TRIV2,
                            "compile", model, "-o", model.with_suffix(".tvn")],
                           check=True, capture_output=True)
            times.append((time.perf_counter() - start) * 1000)
            peaks.append(int(report.read_text()) * 1024)
    return size / MEGABYTE, min(times), min(peaks) / MEGABYTE


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| Weights | File, MB | Time, ms | Peak memory, MB | Memory over file |")
    print("|---|--:|--:|--:|--:|")
    for count, width, dtype in ((24, 2048, "int8"), (24, 2048, "int16"), (1, 10000, "int8")):
        size, ms, peak = measure(dense_layers(count, width, dtype))
        print(f"| {count} of {width}x{width}, {dtype} | {size:.0f} | {ms:.0f} | {peak:.0f} "
              f"| {peak / size:.2f} |", flush=True)
    print("\n| Tensors alive | Time, ms | Peak memory, MB | µs for each | kB for each |")
    print("|--:|--:|--:|--:|--:|")
    _, start_ms, start_peak = measure(live_tensors(1))
    for count in (1000, 2000, 4000, 8000):
        _, ms, peak = measure(live_tensors(count))
        print(f"| {count} | {ms:.0f} | {peak:.1f} | {(ms - start_ms) * 1000 / count:.1f} "
              f"| {(peak - start_peak) * 1000 / count:.1f} |", flush=True)


if __name__ == "__main__":
    main()
