"""A model with state gives the same results whatever happens around its runs."""

import errno
import functools
import multiprocessing
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest
import samples
import triv2


def load(**keywords: Any) -> triv2.Model:
    return triv2.load(samples.public("zoo/tflm_dtln/model.tflite"), **keywords)


def step(model: triv2.Model) -> bytes:
    inputs = samples.case_inputs(model, samples.public("zoo/tflm_dtln/case0"))
    return bytes(model.run(*inputs)[0])


def sequence(model: triv2.Model, length: int) -> list[bytes]:
    model.reset()
    return [step(model) for _ in range(length)]


@functools.cache
def expected() -> list[bytes]:
    steps = sequence(load(), 3)
    assert len(set(steps)) == 3
    return steps


def once_it_hangs(device: triv2.Device, action: Callable[[], object]) -> None:
    def watch() -> None:
        while device.faults()[0].injected == 0:
            time.sleep(0.005)
        action()

    threading.Thread(target=watch).start()


def test_a_pool_is_refused_unless_each_task_starts_afresh() -> None:
    model = load()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        with pytest.raises(ValueError, match="call reset.. at its start"):
            pool.map(step, [model] * 4)
        assert pool.starmap(sequence, [(model, 3)] * 4) == [expected()] * 4
        assert pool.apply(step, [load(fresh_copies=True)]) == expected()[0]


def test_a_forked_child_is_refused_too() -> None:
    model = load()

    def in_child() -> None:
        with pytest.raises(ValueError, match="carries state"):
            step(model)

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    assert child.exitcode == 0


def test_a_second_thread_is_refused_during_a_run(triv2_device: triv2.Device) -> None:
    model = load(device=triv2_device)
    with ThreadPoolExecutor(1) as pool, triv2_device.fault("RUN_INPUT:delay=1000,nth=1"):
        first = pool.submit(step, model)
        while triv2_device.faults()[0].injected == 0:
            time.sleep(0.005)
        with pytest.raises(ValueError, match="another thread is running"):
            step(model)
    assert [first.result(), step(model), step(model)] == expected()


def test_ctrl_c_ends_a_run_and_leaves_the_state(triv2_device: triv2.Device) -> None:
    model = load(device=triv2_device, timeout=1000)
    first, main = step(model), threading.get_ident()
    with triv2_device.fault("RUN_INPUT:hang"), pytest.raises(KeyboardInterrupt):
        once_it_hangs(triv2_device, lambda: signal.pthread_kill(main, signal.SIGINT))
        step(model)
    assert [first, step(model), step(model)] == expected()


def test_a_stopped_run_is_an_error_and_leaves_the_state() -> None:
    samples.public("zoo/tflm_dtln")
    script = "import test_state; test_state.stop_a_run()"
    samples.command("triv2", "run", "--", sys.executable, "-c", script)


def stop_a_run() -> None:
    """This needs a device that `triv2 control` can reach."""
    model = load()
    first = step(model)
    with model.device.fault("RUN_INPUT:hang"), pytest.raises(OSError, match="stopped") as caught:
        once_it_hangs(model.device, lambda: samples.command("triv2", "control", "stop"))
        step(model)
    assert caught.value.errno == errno.ECANCELED
    assert [first, step(model), step(model)] == expected()


def test_a_reset_does_not_disturb_a_thread_that_runs() -> None:
    model = load()
    with ThreadPoolExecutor(1) as pool:
        runs = pool.submit(lambda: [step(model) for _ in range(100)])
        while not runs.done():
            model.reset()
    assert set(runs.result()) <= set(sequence(model, 100))
