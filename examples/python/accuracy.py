#!/usr/bin/python3
"""Measures a classifier's accuracy over a folder of pictures.

A picture's class is the name of the folder that it is in, as in star/001.png, or else its own name,
as in star.png. The progress bar needs tqdm.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

import triv2
from tqdm import tqdm


def find_pictures(folder: Path, labels: set[str]) -> dict[Path, str]:
    """The pictures below the folder, each with its class."""
    classes = {}
    for path in sorted(folder.rglob("[!.]*")):
        if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
            continue
        classes[path] = path.parent.name if path.parent.name in labels else path.stem
        if classes[path] not in labels:
            raise ValueError(f"neither {path} nor its folder is named after a label")
    if not classes:
        raise ValueError(f"there are no PNG or JPEG pictures in {folder}")
    return classes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a .tflite or .tvn file")
    parser.add_argument("labels", type=Path, help="the names of the classes, one to a line")
    parser.add_argument("folder", type=Path, help="the pictures")
    parser.add_argument("--pixel-range", type=float, nargs=2, metavar=("BLACK", "WHITE"))
    arguments = parser.parse_args()

    model = triv2.load(arguments.model)
    labels = model.read_labels(arguments.labels)
    classes = find_pictures(arguments.folder, set(labels))
    mistakes: Counter[tuple[str, str]] = Counter()
    for path, expected in tqdm(classes.items(), unit="picture"):
        scores = model.run(model.read_input(path, pixel_range=arguments.pixel_range))[0]
        found = labels[scores.argmax()]
        if found != expected:
            mistakes[expected, found] += 1

    right = len(classes) - mistakes.total()
    print(f"{right} of {len(classes)} right ({right / len(classes):.1%})")
    for (expected, found), count in mistakes.most_common(5):
        print(f"  {count} of {expected!r} taken for {found!r}")
    print(f"{model.profile()['total_cycles']:,} estimated cycles for each picture")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"accuracy.py: {error}")
