#!/usr/bin/env python3
"""Measure RUN_INPUT from an armhf client under qemu-user against a native one, interleaved.

Needs qemu-user and the armhf compiler, and a build that was made with that compiler present.
"""
import argparse
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from run import CHECKOUT, Words, interleave, print_ratio

RUNS = 50


def median_microseconds(command: Words) -> Callable[[], float]:
    """The client's last line is its median, in milliseconds."""
    return lambda: float(subprocess.check_output(command).split()[-1]) * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("client", type=Path, help="raw_infer.c, from the test data")
    parser.add_argument("model", type=Path, help="a folder with model.tflite and case0")
    parser.add_argument("--build", type=Path, default=CHECKOUT / "build")
    options = parser.parse_args()
    triv2 = options.build / "bin/triv2"
    with tempfile.TemporaryDirectory() as work:
        model = Path(work, "model.tvn")
        subprocess.run([triv2, "compile", options.model / "model.tflite", "-o", model],
                       check=True, capture_output=True)
        measures = {}
        for name, compiler in (("native", "gcc"), ("armhf", "arm-linux-gnueabihf-gcc")):
            client = Path(work, name)
            subprocess.run([compiler, "-O2", options.client, "-o", client], check=True)
            measures[name] = median_microseconds(
                [triv2, "run", "--", client, model, options.model / "case0", work, str(RUNS)])
        took = interleave(measures)
    print_ratio("RUN_INPUT, armhf client / native client", took["armhf"], took["native"])


if __name__ == "__main__":
    main()
