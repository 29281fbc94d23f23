"""Which device is used, its settings and faults, and the pytest fixture."""

import errno
import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest
import samples
import triv2
from samples import MODEL, classify, scores


def under_launcher(code: str, *options: str) -> str:
    return samples.command("triv2", "run", *options, "--", sys.executable, "-c", code)


def test_a_visible_emulator_is_used_unless_the_device_is_private() -> None:
    code = """import triv2
for device in triv2.default_device(), triv2.Device(private=True):
    print(device.description, device.setting("device.tops"))
try:
    triv2.Device({"device.tops": 8})
except ValueError as error:
    print(error)"""
    lines = under_launcher(code, "--set", "device.tops=2").splitlines()
    assert lines[:2] == ["the device of `triv2 run` 2", "an embedded device 8"]
    assert 'device.tops is "8" here, but "2" on the device' in lines[2]


@pytest.mark.triv2({"device.tops": 2})
def test_devices_with_different_settings_work_side_by_side(triv2_device: triv2.Device) -> None:
    small, usual = triv2.load(MODEL, device=triv2_device), triv2.load(MODEL)
    assert classify(small, "star") == classify(usual, "star") == scores("star")
    expected = samples.command_profile("--set", "device.tops=2")["total_cycles"]
    assert small.profile()["total_cycles"] == expected != usual.profile()["total_cycles"]


def test_settings_override_a_file_and_a_number_picks_the_device(tmp_path: Path) -> None:
    (tmp_path / "two.ini").write_text("[device]\ncount = 2\ntops = 8\n")
    device = triv2.Device({"device.tops": [8, 2]}, config=tmp_path / "two.ini", number=1)
    assert triv2.load(MODEL, device=device).profile()["device"] == 1
    assert device.setting("device.tops") == "8,2"
    with pytest.raises(FileNotFoundError, match="device.count=8"):
        triv2.Device(number=7, private=True)


def test_bad_settings_and_rules_are_value_errors(triv2_device: triv2.Device) -> None:
    with pytest.raises(ValueError, match='^device.tops is "5", but must be 2 or 8'):
        triv2.Device({"device.tops": 5})
    with pytest.raises(ValueError, match="no setting device.top"):
        triv2_device.setting("device.top")
    with pytest.raises(ValueError, match="RUN_INPUT:explode"):
        with triv2_device.fault("RUN_INPUT:explode"):
            pass


@pytest.mark.any_device
def test_a_fault_is_an_oserror_and_ends_with_its_block() -> None:
    model = triv2.load(MODEL)
    with model.device.fault("RUN_INPUT:EINVAL,after=1"):
        assert classify(model, "star") == scores("star")
        with pytest.raises(OSError, match="RUN_INPUT") as caught:
            classify(model, "star")
        assert model.device.faults() == [triv2.Fault("RUN_INPUT:EINVAL,after=1", 2, 1)]
    assert caught.value.errno == errno.EINVAL
    assert classify(model, "ring") == scores("ring")


def test_a_timeout_has_the_devices_reason(triv2_device: triv2.Device) -> None:
    model = triv2.load(MODEL, device=triv2_device, timeout=0.01)
    with triv2_device.fault("RUN_INPUT:hang"), pytest.raises(OSError, match="timed out") as caught:
        classify(model, "star")
    assert caught.value.errno == errno.ECANCELED


def test_closing_a_device_closes_its_models() -> None:
    with triv2.Device(private=True) as device:
        model = triv2.load(MODEL, device=device)
    with pytest.raises(ValueError, match="the model is closed"):
        classify(model, "star")
    with pytest.raises(ValueError, match="the device is closed"):
        triv2.load(MODEL, device=device)


def test_a_dropped_model_leaves_no_descriptor_behind() -> None:
    def use_one_and_count() -> int:
        classify(triv2.load(MODEL, device=triv2.Device(private=True)), "star")
        return len(os.listdir("/proc/self/fd"))

    gc.collect()
    assert use_one_and_count() == use_one_and_count()


def test_the_plugin_needs_neither_numpy_nor_the_package_until_it_is_used() -> None:
    code = "import sys, pytest_triv2; sys.exit('numpy' in sys.modules or 'triv2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
