#!/usr/bin/python3
"""What the whole accuracy report costs, in plain runs of the same model.

    PATH=build/bin:$PATH bench/inference/accuracy_cost.py MODEL.tflite PICTURE

The model has one input. The report covers 100 links to the picture, each of which is decoded and
run afresh.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

PICTURES = 100


def triv2(*words: str | Path) -> Any:
    return json.loads(subprocess.check_output(["triv2", *words, "--json"]))


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    model, picture = Path(sys.argv[1]), Path(sys.argv[2]).resolve()
    with tempfile.TemporaryDirectory() as work:
        plain = triv2("infer", model, picture, "--repeat", "500", "--output-dir", work)
        run_ms = plain["median_ms"]
        folder = Path(work, "pictures")
        folder.mkdir()
        for index in range(PICTURES):
            (folder / f"{index}{picture.suffix}").symlink_to(picture)
        start = time.perf_counter()
        report = triv2("accuracy", model, folder, "--html", Path(work, "report.html"))
        seconds = time.perf_counter() - start
    peak_mib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"One plain run: {run_ms:.2f} ms")
    print(f"The report on {PICTURES} pictures, each layer alone on {report['sampled_inputs']}: "
          f"{seconds:.1f} s and {peak_mib:.0f} MiB")
    print(f"That is {1000 * seconds / run_ms:,.0f} plain runs")


if __name__ == "__main__":
    main()
