#!/usr/bin/env python3
"""Measure what the transports cost against bare peers, interleaved, and print the ratios.

Needs a build with -DTRINITY_BENCH=ON. The CUSE rows run in a guest, through scripts/in-guest.
"""
import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
ROUNDS = 15
# The most that GET_VERSION should cost, in round trips of a bare peer.
LAUNCHER_BOUND = 1.8
DAEMON_BOUND = 2.5
Words = list[str | Path]


def reported(command: Words) -> Callable[[], float]:
    return lambda: float(subprocess.check_output(command))


def milliseconds(command: Words) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return (time.perf_counter() - start) * 1e3


def interleave(measures: dict[str, Callable[[], float]]) -> dict[str, float]:
    rounds = [{name: measure() for name, measure in measures.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(each[name] for each in rounds) for name in measures}


def print_ratio(label: str, ours: float, peer: float, bound: float | None = None) -> None:
    line = f"{label:52} {ours:7.1f} / {peer:6.1f} us = {ours / peer:.2f}"
    if bound is not None:
        line += f", {'within' if ours / peer <= bound else 'OVER'} the bound of {bound}"
    print(line, flush=True)


def pss_megabytes(pid: int) -> float:
    """Of a process and its children."""
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    own = next(int(line.split()[1]) for line in lines if line.startswith("Pss:")) * 1024 / 1e6
    statuses = Path("/proc").glob("[0-9]*/status")
    children = [path.parent.name for path in statuses if f"\nPPid:\t{pid}\n" in path.read_text()]
    return own + sum(pss_megabytes(int(child)) for child in children)


@contextmanager
def serving(command: Words, node: str) -> Iterator[int]:
    with subprocess.Popen(command) as server:
        try:
            while not Path(node).exists():
                if server.poll() is not None:
                    sys.exit(f"{command[0]} has ended")
                time.sleep(0.05)
            yield server.pid
        finally:
            server.terminate()


def measure_launcher(build: Path) -> None:
    client = build / "bench/transport_client"
    launch: Words = [build / "bin/triv2", "run", "--set", "profile.write_files=false", "--"]
    version: Words = [client, "version", "/dev/triv2-0"]
    took = interleave({
        "bare": reported([build / "bench/bare_seccomp", client, "version", "/dev/null"]),
        "version": reported(launch + version),
        "umockdev": reported(["umockdev-wrapper", build / "bench/bare_umockdev", *version]),
        "run": reported(launch + [client, "run"]),
        "start": lambda: milliseconds([build / "bin/triv2", "run", "--", "true"]),
    })
    print_ratio("GET_VERSION, launcher / bare seccomp", took["version"], took["bare"],
                LAUNCHER_BOUND)
    print_ratio("GET_VERSION, launcher / umockdev", took["version"], took["umockdev"])
    print_ratio("RUN_INPUT of one instruction / bare seccomp", took["run"], took["bare"])
    print(f"{'triv2 run -- true':52} {took['start']:7.1f} ms", flush=True)


def measure_memory(daemon: int, client: Path, model: Path) -> None:
    subprocess.run([client, "run"], check=True, stdout=subprocess.DEVNULL)
    idle = pss_megabytes(daemon)
    print(f"{'idle daemon and worker, PSS':52} {idle:7.1f} MB")
    with subprocess.Popen([client, "hold", model], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as holder:
        assert holder.stdout is not None
        segments = int(holder.stdout.readline()) / 1e6
        added = max(pss_megabytes(daemon) for _ in range(ROUNDS)) - idle
    print(f"{'added by a run / its segments':52} {added:7.1f} / {segments:6.1f} MB"
          f" = {added / segments:.2f}")


def measure_daemon(build: Path, model: Path) -> None:
    client = build / "bench/transport_client"
    with (serving([build / "bin/trinity-cuse"], "/dev/triv2-0") as daemon,
          serving([build / "bench/bare_cuse"], "/dev/bare-triv2")):
        took = interleave({node: reported([client, "version", f"/dev/{node}"])
                           for node in ("triv2-0", "bare-triv2")})
        print_ratio("GET_VERSION, daemon / bare libfuse", took["triv2-0"], took["bare-triv2"],
                    DAEMON_BOUND)
        measure_memory(daemon, client, model)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the .tvn whose run's memory is measured")
    parser.add_argument("--build", type=Path, default=CHECKOUT / "build")
    parser.add_argument("--daemon-only", action="store_true", help="as root, with /dev/cuse")
    options = parser.parse_args()
    if options.daemon_only:
        measure_daemon(options.build, options.model)
        return
    measure_launcher(options.build)
    subprocess.run([CHECKOUT / "scripts/in-guest", sys.executable, __file__, "--daemon-only",
                    "--build", options.build, options.model], check=True)


if __name__ == "__main__":
    main()
