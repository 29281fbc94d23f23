#!/usr/bin/env python3
"""Measure what the launcher costs a command that never uses the device.

Prints processor time (the launcher's included) over that of the command alone. Run it as root,
which `triv2 setup` needs; it does that in a /dev of its own.
"""
import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
ROUNDS = 9
UNITS = 12
Words = list[str | Path]


def processor_seconds(command: Words) -> float:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return float(usage.ru_utime + usage.ru_stime)


def write_project(folder: Path) -> None:
    for unit in range(UNITS):
        (folder / f"unit{unit}.c").write_text(
            f'#include <stdio.h>\n#include <stdlib.h>\nint f{unit}(void) {{ return puts("x"); }}\n')
    objects = " ".join(f"unit{unit}.o" for unit in range(UNITS))
    (folder / "Makefile").write_text(f"all.a: {objects}\n\tar rc $@ $^\n")


def compare(label: str, command: Words, triv2: Path, kinds: list[str]) -> None:
    ways: dict[str, Words] = {"alone": command}
    ways |= {kind: [triv2, "run", "--nodes", kind, "--", *command] for kind in kinds}
    processor_seconds(command)  # fills the caches
    rounds = [{way: processor_seconds(words) for way, words in ways.items()} for _ in range(ROUNDS)]
    alone = statistics.median(each["alone"] for each in rounds)
    for kind in kinds:
        ratio = statistics.median(each[kind] / each["alone"] for each in rounds)
        print(f"{label:10} {kind:8} {alone:5.2f} s alone, ratio {ratio:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=CHECKOUT / "build")
    parser.add_argument("--in-own-dev", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    triv2 = options.build / "bin/triv2"
    if options.in_own_dev:
        subprocess.run([triv2, "setup"], check=True, stdout=subprocess.DEVNULL)
    kinds = ["present"] if options.in_own_dev else ["private", "trapped"]
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder))
        compare("find /usr", ["find", "/usr"], triv2, kinds)
        compare("make", ["make", "--always-make", "-C", folder], triv2, kinds)
    if not options.in_own_dev:
        subprocess.run([CHECKOUT / "tests/support/with-own-dev", __file__, "--in-own-dev",
                        "--build", options.build], check=True)


if __name__ == "__main__":
    main()
