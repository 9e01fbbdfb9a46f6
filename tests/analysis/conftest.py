import pytest
from analysis.books import Books


@pytest.fixture
def books(tmp_path):
    return Books(tmp_path / "study")
