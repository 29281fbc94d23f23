"""pip's build back end (PEP 517). It needs no other package, so pip needs no network for it.

A wheel holds the package and the worker program, and links this machine's libraries. With
`--config-settings build-dir=FOLDER` it uses and keeps that CMake build.
"""

import base64
import hashlib
import os
import shutil
import subprocess
import sysconfig
import tempfile
import zipfile
from pathlib import Path

WORKER = "libexec/trinity-cuse/triv2-worker"
PLATFORM_TAG = "py3-none-" + sysconfig.get_platform().replace("-", "_")
REMEDY = "`scripts/install-packages build` in a checkout installs or lists what the build needs"


class UnsupportedOperation(Exception):
    pass


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("there is no source distribution; install from a checkout")


def compile_package(build: Path) -> None:
    if not shutil.which("cmake"):
        raise SystemExit(f"CMake is missing; {REMEDY}")
    if not (build / "CMakeCache.txt").exists():
        options = ["-G", "Ninja", "-DCMAKE_UNITY_BUILD=ON", "--log-level=WARNING"]
        if subprocess.run(["cmake", "-S", ".", "-B", str(build), *options]).returncode != 0:
            raise SystemExit(f"CMake failed; {REMEDY}")
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    subprocess.run(["cmake", "--build", build, "-j", jobs, "--target", "triv2-python"], check=True)


def write_wheel(build: Path, folder: Path) -> str:
    cache = (build / "CMakeCache.txt").read_text(errors="replace")
    stem = "triv2-" + cache.partition("\nCMAKE_PROJECT_VERSION:STATIC=")[2].partition("\n")[0]
    site, info = build / "python", f"{stem}.dist-info"
    files = [site / "pytest_triv2.py", *(site / "triv2").iterdir(), *(site / info).iterdir()]
    contents = {str(f.relative_to(site)): f.read_bytes() for f in files if f.is_file()}
    contents[f"triv2/{WORKER}"] = (build / WORKER).read_bytes()
    contents[f"{info}/THIRD-PARTY-NOTICES"] = Path("packaging/THIRD-PARTY-NOTICES").read_bytes()
    contents[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: triv2\nRoot-Is-Purelib: false\nTag: {PLATFORM_TAG}\n"
    ).encode()
    record = ""
    for name, data in contents.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        record += f"{name},sha256={digest},{len(data)}\n"
    contents[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    wheel_name = f"{stem}-{PLATFORM_TAG}.whl"
    with zipfile.ZipFile(folder / wheel_name, "w") as wheel:
        for name, data in contents.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name.endswith(WORKER) else 0o100644) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return wheel_name


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        build = Path((config_settings or {}).get("build-dir", scratch))
        compile_package(build)
        return write_wheel(build, Path(wheel_directory))
