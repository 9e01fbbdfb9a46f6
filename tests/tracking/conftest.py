import os

import pytest


@pytest.fixture(autouse=True)
def logged_out(tmp_path, monkeypatch):
    """No key and no settings, so that nothing can reach a real server."""
    before = dict(os.environ)
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        del os.environ[name]
    os.environ.update(NETRC=str(tmp_path / "netrc"), WANDB_CONFIG_DIR=str(tmp_path), WANDB_ERROR_REPORTING="false")
    monkeypatch.chdir(tmp_path)
    yield
    os.environ.clear()
    os.environ.update(before)
