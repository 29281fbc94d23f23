#!/usr/bin/env python3
"""Times one RUN_INPUT under `triv2 run` against one inference of TensorFlow Lite and of OpenVINO.

Each FOLDER holds model.tflite, case0/ with input0.bin, output0.bin and so on, and perhaps an
about.json with `flags` for the compiler. The runtimes take turns, and each keeps the lowest of its
rounds' medians. Our outputs must be the stored ones. Needs TensorFlow, and a release build. It ends
with the bounds that were missed, and fails if there are any.
"""
import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from peers import LEAST_RUNS, ROUND_MS, Job, Peer, all_peers

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/compiler/fixtures"))
import reference  # noqa: E402
from case_file import Values  # noqa: E402
from check_cases import TRIV2, is_close  # noqa: E402

THREADS = (1, 2)
MOST_MEAN_RATIO = 0.8
MOST_RATIO, ALLOWANCE_MS = 1.2, 0.03


class Contest:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder, self.tvn, self.fixed = folder, scratch / "model.tvn", scratch / "model.tflite"
        about = folder / "about.json"
        self.flags = json.loads(about.read_text())["flags"] if about.exists() else []
        self.model = reference.decode((folder / "model.tflite").read_bytes())
        self.fix_sizes()

    def fix_sizes(self) -> None:
        """Writes the model for the peers, with the sizes that our compiler is given."""
        graph = self.model.subgraphs[0]
        shapes = [value for flag, value in zip(self.flags, self.flags[1:])
                  if flag == "--input-shape"]
        for index, shape in zip(graph.inputs, shapes):
            graph.tensors[index].shape = list(map(int, shape.split("x")))
        for index in graph.inputs:
            graph.tensors[index].shapeSignature = None
        self.fixed.write_bytes(reference.encode(self.model))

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

    def compare(self, peers: dict[str, list[Peer]], threads: int,
                rounds: int) -> tuple[float, list[float]]:
        """Our time and each peer's, which is infinite if it cannot run the model."""
        job = Job(self.fixed, [path.read_bytes() for path in self.files("input")], threads)
        ours = [self.our_ms(threads, LEAST_RUNS)]
        self.check_outputs()
        fastest = [min(((way(job) or math.inf, way) for way in ways), key=lambda trial: trial[0])
                   for ways in peers.values()]
        for _ in range(rounds):
            ours.append(self.our_ms(threads, max(LEAST_RUNS, int(ROUND_MS / min(ours)))))
            fastest = [(ms if math.isinf(ms) else min(ms, way(job) or ms), way)
                       for ms, way in fastest]
        return min(ours[1:]), [ms for ms, _ in fastest]


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def ms_text(ms: float) -> str:
    return "fails" if math.isinf(ms) else f"{ms:.3f}" if ms < 1 else f"{ms:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", metavar="FOLDER", type=Path, nargs="+")
    parser.add_argument("--openvino", type=Path, required=True, metavar="PREFIX",
                        help="the folder that has lib/libopenvino_c.so")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--least-macs", type=float, default=0, metavar="COUNT",
                        help="pass over models with fewer multiplications, such as 10e6")
    arguments = parser.parse_args()
    peers = all_peers(arguments.openvino)
    ratios: dict[int, list[float]] = {threads: [] for threads in THREADS}
    missed = []
    print_row("Model", "Compile, ms", "1 thread, ms", *peers, "Ratio",
              "2 threads, ms", *peers, "Ratio")
    print("|---" + "|--:" * (5 + 2 * len(peers)) + "|")
    for folder in arguments.folders:
        with tempfile.TemporaryDirectory() as scratch:
            contest = Contest(folder, Path(scratch))
            cells = [folder.name, f"{min(contest.compile_ms() for _ in range(3)):.0f}"]
            if contest.macs() < arguments.least_macs:
                continue
            times = []
            for threads, column in ratios.items():
                ours, theirs = contest.compare(peers, threads, arguments.rounds)
                times.append(ours)
                column.append(ours / min(theirs))
                cells += [*map(ms_text, [ours, *theirs]), f"{column[-1]:.2f}"]
                if ours > MOST_RATIO * min(theirs) + ALLOWANCE_MS:
                    missed.append(f"{folder.name} against the faster peer, threads: {threads}")
            if times[1] > times[0]:
                missed.append(f"{folder.name} is slower on two threads than on one")
        print_row(*cells)
    cells = ["Geometric mean", ""]
    for threads, column in ratios.items():
        mean = statistics.geometric_mean(column)
        cells += [""] * (1 + len(peers)) + [f"{mean:.2f}"]
        if mean > MOST_MEAN_RATIO:
            missed.append(f"the geometric mean, threads: {threads}")
    print_row(*cells)
    if missed:
        sys.exit("\n".join(f"missed: {bound}" for bound in missed))


if __name__ == "__main__":
    main()
