"""Memory and descriptors."""

import json
import os
import pickle
import struct
import sys
import textwrap
from pathlib import Path

import pytest
import samples
import triv2
from samples import MODEL, classify, scores

PRELUDE = "import multiprocessing, os, resource, triv2\nfrom samples import *\n"
PADDING_BYTES = 128 * 2**20


def python(script: str, *before: str | Path) -> str:
    return samples.command(*before, sys.executable, "-c", PRELUDE + textwrap.dedent(script))


@pytest.fixture
def large_model(tmp_path: Path) -> Path:
    """The example, with unused zeros after its weights."""
    samples.command("triv2", "compile", MODEL, "-o", tmp_path / "large.tvn")
    facts = json.loads(samples.command("triv2", "inspect", "--json", tmp_path / "large.tvn"))
    file = (tmp_path / "large.tvn").read_bytes()
    head = file[:4096]
    for size in facts["size"], facts["weight_size"]:
        head = head.replace(struct.pack("<I", size), struct.pack("<I", size + PADDING_BYTES))
    (tmp_path / "large.tvn").write_bytes(head + file[4096:])
    os.truncate(tmp_path / "large.tvn", len(file) + PADDING_BYTES)
    return tmp_path / "large.tvn"


def test_a_large_model_is_held_once(large_model: Path) -> None:
    growth = python(f"""
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
        before = resident()
        model = triv2.load({str(large_model)!r})
        assert classify(model, "star") == scores("star")
        print(resident() - before)
    """)
    assert PADDING_BYTES < int(growth) < 1.25 * PADDING_BYTES


def test_a_large_file_may_be_removed_but_not_overwritten(large_model: Path) -> None:
    model = triv2.load(large_model)
    with large_model.open("r+b") as file:
        large_model.unlink()
        assert classify(pickle.loads(pickle.dumps(model)), "star") == scores("star")
        file.truncate(1000)
    assert classify(model, "ring") == scores("ring")
    with pytest.raises(ValueError, match="has been overwritten"):
        pickle.dumps(model)


def test_a_file_past_the_limit_is_not_read(tmp_path: Path) -> None:
    (tmp_path / "huge.tvn").touch()
    os.truncate(tmp_path / "huge.tvn", 2**40)
    with pytest.raises(ValueError, match="larger than the limit"):
        triv2.load(tmp_path / "huge.tvn")


def test_many_models_fit_a_hard_limit_on_descriptors_and_keep_their_state() -> None:
    samples.public("zoo/tflm_dtln")
    python("""
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        import test_state
        stream = test_state.load()
        steps = [test_state.step(stream)]
        models = [triv2.load(MODEL) for _ in range(40)]
        assert all(classify(model, "star") == scores("star") for model in models)
        assert [*steps, test_state.step(stream)] == test_state.expected()[:2]
    """)


def test_forked_workers_leak_nothing_and_keep_no_closed_model() -> None:
    python("""
        import json, time
        def work(name): return classify(model, name)
        def memory_used():
            status = json.loads(command("triv2", "status", "--json"))
            return status["devices"][0]["memory_used_bytes"]
        model = triv2.load(MODEL)
        work("star")
        with multiprocessing.get_context("fork").Pool(2) as pool:
            model.close()
            deadline = time.monotonic() + 10
            while memory_used() != 0:
                assert time.monotonic() < deadline
            assert pool.map(work, NAMES) == [scores(name) for name in NAMES]
    """, "triv2", "run", "--check", "--")
