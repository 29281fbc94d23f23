"""The pytest plug-in.

pytest loads this for every project on the machine, so it stands outside the package and imports
neither that nor numpy until a test asks for the fixture.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    import triv2


def pytest_configure(config: "pytest.Config") -> None:
    config.addinivalue_line("markers", "triv2(settings): the settings of the triv2_device fixture")


@pytest.fixture
def triv2_device(request: "pytest.FixtureRequest") -> Iterator["triv2.Device"]:
    """An emulated TRIV2 for this test alone. @pytest.mark.triv2({KEY: VALUE}) gives settings."""
    import triv2

    marker = request.node.get_closest_marker("triv2")
    keywords: dict[str, Any] = {"private": True, **(marker.kwargs if marker else {})}
    with triv2.Device(*(marker.args if marker else ()), **keywords) as device:
        yield device
