#!/usr/bin/env python3
"""Times one RUN_INPUT under `triv2 run` against one invoke of TensorFlow Lite's fastest kernels.

Each FOLDER holds model.tflite, case0/ with input0.bin, output0.bin and so on, and perhaps an
about.json with `flags` for the compiler. A first round finds which is faster: XNNPACK, or the
built-in optimized kernels. We then take turns with that one, and each side keeps the lowest of its
rounds' medians. Our outputs must be the stored ones. Needs TensorFlow, and a release build.
"""
import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/compiler/fixtures"))
import reference  # noqa: E402
from case_file import Values  # noqa: E402
from check_cases import TRIV2, is_close  # noqa: E402

ROUND_MS = 250
LEAST_RUNS = 3
PEERS = {"XNNPACK": reference.Resolver.AUTO,
         "built-in": reference.Resolver.BUILTIN_WITHOUT_DEFAULT_DELEGATES}


class Contest:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder, self.tvn = folder, scratch / "model.tvn"
        about = folder / "about.json"
        self.flags = json.loads(about.read_text())["flags"] if about.exists() else []
        self.model = reference.decode((folder / "model.tflite").read_bytes())

    def files(self, side: str) -> list[Path]:
        return sorted(self.folder.glob(f"case0/{side}*.bin"),
                      key=lambda path: (len(path.name), path.name))

    def compile_ms(self) -> float:
        start = time.perf_counter()
        subprocess.run([TRIV2, "compile", self.folder / "model.tflite", *self.flags, "-o",
                        self.tvn], check=True, capture_output=True)
        return (time.perf_counter() - start) * 1000

    def macs(self) -> int:
        report = json.loads(subprocess.check_output([TRIV2, "inspect", "--json", self.tvn]))
        return int(report["macs"])

    def interpreter(self, peer: str, threads: int) -> Any:
        interpreter = tf.lite.Interpreter(str(self.folder / "model.tflite"), num_threads=threads,
                                          experimental_op_resolver_type=PEERS[peer])
        shapes = [value for flag, value in zip(self.flags, self.flags[1:])
                  if flag == "--input-shape"]
        for detail, shape in zip(interpreter.get_input_details(), shapes):
            interpreter.resize_tensor_input(detail["index"], list(map(int, shape.split("x"))))
        interpreter.allocate_tensors()
        return interpreter

    def peer_ms(self, peer: str, threads: int) -> float:
        """The median of a round. The interpreter's threads end with it."""
        interpreter = self.interpreter(peer, threads)
        inputs = [(detail["index"], np.fromfile(path, detail["dtype"]).reshape(detail["shape"]))
                  for detail, path in zip(interpreter.get_input_details(), self.files("input"))]
        times: list[float] = []
        while sum(times) < ROUND_MS or len(times) < LEAST_RUNS:
            for index, values in inputs:
                interpreter.set_tensor(index, values)
            start = time.perf_counter()
            interpreter.invoke()
            times.append((time.perf_counter() - start) * 1000)
        return statistics.median(times)

    def our_ms(self, threads: int, runs: int) -> float:
        report = subprocess.check_output(
            [TRIV2, "run", "--set", f"main.num_threads={threads}", "--", TRIV2, "infer", "--json",
             "--repeat", str(runs), "--output-dir", self.tvn.parent, self.tvn,
             *self.files("input")])
        return float(json.loads(report)["median_ms"])

    def check_outputs(self) -> None:
        graph = self.model.subgraphs[0]
        for index, path in zip(graph.outputs, self.files("output")):
            dtype = reference.TYPE_NAMES[graph.tensors[index].type].lower()
            expected = Values(dtype, (), path.read_bytes())
            got = (self.tvn.parent / path.name).read_bytes()
            if got != expected.data and not (reference.computes_floats(self.model) and
                                             is_close(expected, got)):
                sys.exit(f"our output differs from {path}")

    def compare(self, threads: int, rounds: int) -> tuple[float, float, str]:
        """Our time, the faster peer's, and its name."""
        ours = [self.our_ms(threads, 1)]
        self.check_outputs()
        theirs, peer = min((self.peer_ms(peer, threads), peer) for peer in PEERS)
        for _ in range(rounds):
            ours.append(self.our_ms(threads, max(LEAST_RUNS, int(ROUND_MS / min(ours)))))
            theirs = min(theirs, self.peer_ms(peer, threads))
        return min(ours[1:]), theirs, peer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", metavar="FOLDER", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--least-macs", type=float, default=0, metavar="COUNT",
                        help="pass over models with fewer multiplications, such as 10e6")
    arguments = parser.parse_args()
    ratios: dict[int, list[float]] = {1: [], 2: []}
    print("| Model | Compile, ms | 1 thread, ms | TFLite | Ratio "
          "| 2 threads, ms | TFLite | Ratio | Its kernels |")
    print("|---" + "|--:" * 7 + "|---|")
    for folder in arguments.folders:
        with tempfile.TemporaryDirectory() as scratch:
            contest = Contest(folder, Path(scratch))
            cells = [folder.name, f"{min(contest.compile_ms() for _ in range(3)):.0f}"]
            if contest.macs() < arguments.least_macs:
                continue
            peers = []
            for threads, column in ratios.items():
                ours, theirs, peer = contest.compare(threads, arguments.rounds)
                column.append(ours / theirs)
                cells += [f"{ours:.2f}", f"{theirs:.2f}", f"{column[-1]:.2f}"]
                peers.append(peer)
        print("|", " | ".join([*cells, ", ".join(dict.fromkeys(peers))]), "|", flush=True)
    one, two = (statistics.geometric_mean(column) for column in ratios.values())
    print(f"| Geometric mean | | | | {one:.2f} | | | {two:.2f} | |")


if __name__ == "__main__":
    main()
