"""One model in several threads and processes."""

import errno
import functools
import multiprocessing
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import triv2
from samples import MODEL, NAMES, classify, picture, scores

ALL_SCORES = [scores(name) for name in NAMES]


def test_a_run_releases_the_gil(triv2_device: triv2.Device) -> None:
    model = triv2.load(MODEL, device=triv2_device)
    with ThreadPoolExecutor(1) as pool, triv2_device.fault("RUN_INPUT:hang"):
        run = pool.submit(classify, model, "star")
        while triv2_device.faults()[0].injected == 0:
            assert not run.done()
        # Only this thread can end the run before its timeout.
        with triv2_device.fault("HWMEM_ALLOC:reset,nth=1"):
            triv2.load(MODEL, device=triv2_device)
        with pytest.raises(OSError, match="reset") as caught:
            run.result()
    assert caught.value.errno == errno.ECANCELED


@pytest.mark.any_device
def test_threads_share_a_model() -> None:
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(functools.partial(classify, triv2.load(MODEL)), NAMES * 10)
        assert list(found) == ALL_SCORES * 10


def test_a_pickle_needs_no_file_and_keeps_the_settings(tmp_path: Path) -> None:
    (tmp_path / "small.ini").write_text("[device]\ntops = 2\n")
    device = triv2.Device(config=tmp_path / "small.ini")
    stored = pickle.dumps(triv2.load(shutil.copy(MODEL, tmp_path), device=device))
    device.close()
    shutil.rmtree(tmp_path)
    copy = pickle.loads(stored)
    assert classify(copy, "star") == scores("star")
    assert copy.device.setting("device.tops") == "2"


@pytest.mark.any_device
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_of_processes_spreads_a_data_set(method: str) -> None:
    model = triv2.load(MODEL)
    classify(model, "star")
    with multiprocessing.get_context(method).Pool(2) as pool:
        results = pool.map_async(model.run, map(picture, NAMES)).get(timeout=120)
    assert [outputs[0].tobytes() for outputs in results] == ALL_SCORES
    assert classify(model, "ring") == scores("ring")


@pytest.mark.any_device
def test_a_forked_child_uses_and_closes_a_model_without_harm_to_its_parent() -> None:
    model = triv2.load(MODEL)

    def in_child() -> None:
        assert classify(model, "cross") == scores("cross")
        model.device.close()

    classify(model, "star")
    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    assert child.exitcode == 0
    assert classify(model, "ring") == scores("ring")


@pytest.mark.slow
def test_a_local_dask_cluster_spreads_a_data_set() -> None:
    from distributed import Client, LocalCluster

    model = triv2.load(MODEL)
    with LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as cluster:
        with Client(cluster) as client:
            runs = client.map(model.run, [picture(name) for name in NAMES] * 4, pure=False)
            assert [outputs[0].tobytes() for outputs in client.gather(runs)] == ALL_SCORES * 4
            on_each_worker = client.run(classify, model, "star")
            assert list(on_each_worker.values()) == [scores("star")] * 2
