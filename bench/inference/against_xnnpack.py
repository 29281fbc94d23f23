#!/usr/bin/env python3
"""Times one RUN_INPUT under `triv2 run` against one invoke of TensorFlow Lite with XNNPACK.

Each FOLDER holds model.tflite, and case0/ with input0.bin, output0.bin and so on. The two take
turns for several rounds, and each keeps the lowest of its rounds' medians. Our outputs must equal
the stored ones. Needs TensorFlow, and a release build.
"""
import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tensorflow as tf

TRIV2 = Path(__file__).resolve().parents[2] / "build/bin/triv2"
ROUND_MS = 250


def case_files(folder: Path, side: str) -> list[Path]:
    return sorted(folder.glob(f"case0/{side}*.bin"), key=lambda path: (len(path.name), path.name))


def xnnpack_ms(folder: Path, threads: int) -> tuple[float, int]:
    """The median, and how many runs fill a round. The interpreter's threads end with it."""
    interpreter = tf.lite.Interpreter(str(folder / "model.tflite"), num_threads=threads)
    interpreter.allocate_tensors()
    if not any(op["op_name"] == "DELEGATE" for op in interpreter._get_ops_details()):
        sys.exit(f"XNNPACK takes no part of {folder}")
    inputs = [(detail["index"], np.fromfile(path, detail["dtype"]).reshape(detail["shape"]))
              for detail, path in zip(interpreter.get_input_details(), case_files(folder, "input"))]
    times: list[float] = []
    while sum(times) < ROUND_MS or len(times) < 9:
        for index, values in inputs:
            interpreter.set_tensor(index, values)
        start = time.perf_counter()
        interpreter.invoke()
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times), len(times)


def our_ms(folder: Path, tvn: Path, threads: int, runs: int) -> float:
    report = subprocess.check_output(
        [TRIV2, "run", "--set", f"main.num_threads={threads}", "--", TRIV2, "infer", "--json",
         "--repeat", str(runs), "--output-dir", tvn.parent, tvn, *case_files(folder, "input")])
    for expected in case_files(folder, "output"):
        if (tvn.parent / expected.name).read_bytes() != expected.read_bytes():
            sys.exit(f"our output differs from {expected}")
    return float(json.loads(report)["median_ms"])


def compile_ms(folder: Path, tvn: Path) -> float:
    start = time.perf_counter()
    subprocess.run([TRIV2, "compile", folder / "model.tflite", "-o", tvn], check=True,
                   capture_output=True)
    return (time.perf_counter() - start) * 1000


def compare(folder: Path, tvn: Path, threads: int, rounds: int) -> tuple[float, float]:
    ours, theirs = [], []
    for _ in range(rounds):
        median, runs = xnnpack_ms(folder, threads)
        theirs.append(median)
        ours.append(our_ms(folder, tvn, threads, runs))
    return min(ours), min(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", metavar="FOLDER", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    ratios: dict[int, list[float]] = {1: [], 2: []}
    print("| Model | Compile, ms | 1 thread, ms | XNNPACK | Ratio "
          "| 2 threads, ms | XNNPACK | Ratio |")
    print("|---" + "|--:" * 7 + "|")
    for folder in arguments.folders:
        with tempfile.TemporaryDirectory() as scratch:
            tvn = Path(scratch) / "model.tvn"
            cells = [folder.name, f"{min(compile_ms(folder, tvn) for _ in range(3)):.0f}"]
            for threads, column in ratios.items():
                ours, theirs = compare(folder, tvn, threads, arguments.rounds)
                column.append(ours / theirs)
                cells += [f"{ours:.2f}", f"{theirs:.2f}", f"{column[-1]:.2f}"]
        print("|", " | ".join(cells), "|", flush=True)
    one, two = (statistics.geometric_mean(column) for column in ratios.values())
    print(f"| Geometric mean | | | | {one:.2f} | | | {two:.2f} |")


if __name__ == "__main__":
    main()
