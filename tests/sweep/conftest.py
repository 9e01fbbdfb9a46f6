import pytest
from sweep.driving import SWEEP, command, enter, ledgers


@pytest.fixture
def project(tmp_path, monkeypatch):
    enter(tmp_path, monkeypatch)
    return tmp_path


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """The ledgers of `SWEEP`, run here and left alone."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        enter(tmp_path_factory.mktemp("unbroken"), monkeypatch)
        status, printed = command("run", *SWEEP, "study=s")
        assert status == 0, printed
        return ledgers("s")
