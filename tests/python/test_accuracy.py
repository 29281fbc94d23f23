"""`triv2 accuracy`, and the same in Python."""

import csv
import io
import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import samples
import triv2
from samples import MODEL, NAMES, SHAPES


def run(*words: str | Path) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(["triv2", "accuracy", *words], capture_output=True, text=True)


@pytest.fixture
def two_classes(tmp_path: Path) -> Path:
    """A star, a ring, and a cross that is filed as a ring."""
    for folder, name in [("star", "star"), ("ring", "ring"), ("ring", "cross")]:
        (tmp_path / "set" / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / "set" / folder / f"{name}.png").symlink_to(SHAPES / f"samples/{name}.png")
    (tmp_path / "set/.DS_Store").write_text("x")
    (tmp_path / "set/notes.txt").write_text("x")
    return tmp_path / "set"


@pytest.mark.parametrize("reference", [None, "float.tflite", "int16.tflite"])
def test_the_layer_with_one_large_channel_is_named(reference: str | None) -> None:
    folder = samples.public("faults/accuracy")
    report = triv2.accuracy(
        folder / "int8.tflite", folder / "pictures", reference=reference and folder / reference
    )
    worst = report["layers"][0]
    assert "/c2" in worst["name"] and [each["kind"] for each in worst["causes"]] == ["one-channel"]
    assert report["top1"] < 0.7 and report["top1_baseline"] == 1 and report["unpaired"] == []
    trade = report["trade"]
    assert worst["name"] in trade["layers"] and len(trade["layers"]) <= 3
    assert trade["agreement"] > 0.9 and trade["cycles"] > report["cycles"]


def test_the_command_gives_the_same_figures_in_each_form(two_classes: Path) -> None:
    labels = SHAPES / "labels.txt"
    report = triv2.accuracy(MODEL, two_classes, labels=labels)
    assert (report["inputs"], report["agreement"], report["top1"]) == (3, 1, 2 / 3)
    assert not any(layer["causes"] for layer in report["layers"])
    page = two_classes.parent / "page.html"
    printed = run(MODEL, two_classes, "--labels", labels, "--json", "--html", page).stdout
    assert json.loads(printed) == report and page.read_text() == report.html
    rows = list(csv.DictReader(io.StringIO(report.csv)))
    assert [float(row["snr_db"]) for row in rows] == [each["snr_db"] for each in report["layers"]]
    text = run(MODEL, two_classes, "--html", page).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert "cannot see what the weights lost" in " ".join(text.split()) and "Top-1" not in text


def test_a_missed_bound_gives_status_3() -> None:
    def status(*options: str) -> int:
        return run(MODEL, SHAPES / "samples/star.png", *options).returncode

    assert status("--min-agreement", "1", "--min-snr", "10") == 0
    assert status("--min-snr", "90") == 3
    assert status("--min-agreement", "99") == status("--min-snr", "") == 1
    folder = samples.public("faults/accuracy")
    assert run(folder / "int8.tflite", folder / "pictures", "--min-agreement=0.9").returncode == 3


def test_an_array_is_a_stack_and_a_wrong_pixel_range_is_a_cause() -> None:
    pixels = np.concatenate([samples.picture(name).view(np.uint8) ^ 128 for name in NAMES[:2]])
    report = triv2.accuracy(MODEL, pixels, pixel_range=(-1000, 1000))
    causes = [(each["op_name"], each["causes"]) for each in report["layers"] if each["causes"]]
    assert [(name, found[0]["kind"]) for name, found in causes] == [("INPUT", "unlike-inputs")]


@pytest.mark.parametrize("name, least_db", [("net_resnet8_i16", 40), ("net_style_u8c", 11)])
def test_a_circle_model_is_compared_with_its_float_one(name: str, least_db: int) -> None:
    folder = samples.public(f"circle/{name}")
    model, inputs = folder / "model.circle", folder / "case0/input0.bin"
    report = triv2.accuracy(model, inputs, reference=folder / "float.circle")
    assert report["outputs"][0]["snr_db"] > least_db and report["unpaired"] == []
    if name.endswith("u8c"):
        wanted = report["trade"]["quant_config"]["layers"]
        assert [each["name"] for each in wanted] == report["trade"]["layers"]


@pytest.mark.parametrize("words, cause", [
    ([MODEL, SHAPES / "cases"], "output0.bin: it has 6 bytes"),
    ([MODEL, SHAPES / "samples", SHAPES / "samples"], "a folder or a stack for each, not 2"),
    ([MODEL, SHAPES / "samples", "--html", SHAPES / "labels.txt"], "would overwrite"),
    ([MODEL, SHAPES / "samples", "--reference",
      Path(__file__).parents[1] / "toolkit/fixtures/described.tflite"], "differ in the shape"),
])
def test_a_mistake_is_named(words: list[Any], cause: str) -> None:
    outcome = run(*words)
    assert outcome.returncode == 1 and cause in outcome.stderr


def test_inspect_shows_each_layers_scale() -> None:
    steps = json.loads(samples.command("triv2", "inspect", "--json", MODEL))["instructions"]
    first = triv2.load(MODEL).layers(samples.picture("star"))[0].tensor
    assert (steps[0]["scale"], steps[0]["zero_point"]) == (first.scale, first.zero_point)
