import pytest

from tests.deploy.booted import Booted


@pytest.fixture
def host(tmp_path, cgroups):
    booted = Booted(tmp_path / "root", cgroups)
    yield booted
    booted.halt()
