import pytest
from extending import guests


@pytest.fixture
def notes():
    guests.notes.clear()
    return guests.notes
