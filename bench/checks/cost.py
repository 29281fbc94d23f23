#!/usr/bin/env python3
"""Measure what `triv2 run --check` adds to a run.

Starts library_bench with and without checks in turn, and prints the median over those pairs of
each way's time with checks over its time without.
"""
import argparse
import statistics
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
PAIRS = 7
ROUNDS = 40


def milliseconds(build: Path, model: Path, flags: list[str]) -> dict[str, float]:
    command: list[str | Path] = [build / "bin/triv2", "run", *flags, "--",
                                 build / "bench/library_bench", model, str(ROUNDS)]
    table = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    rows = [line.rsplit(maxsplit=2) for line in table.splitlines()[1:]]
    return {way: float(time) for way, time, _ in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, metavar="MODEL.tvn")
    parser.add_argument("--build", type=Path, default=CHECKOUT / "build")
    options = parser.parse_args()
    print(f"{'':42} threads  plain ms  checked ms  ratio")
    for threads in (1, 2):
        flags = ["--set", f"main.num_threads={threads}"]
        pairs = [(milliseconds(options.build, options.model, flags),
                  milliseconds(options.build, options.model, [*flags, "--check"]))
                 for _ in range(PAIRS)]
        for way in pairs[0][0]:
            plain, checked = (statistics.median(pair[i][way] for pair in pairs) for i in (0, 1))
            ratio = statistics.median(pair[1][way] / pair[0][way] for pair in pairs)
            print(f"{way:42} {threads:7} {plain:9.3f} {checked:11.3f} {ratio:6.2f}", flush=True)


if __name__ == "__main__":
    main()
