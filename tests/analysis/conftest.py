import pytest
from analysis.books import FORMULA, MARKUP, Books, levels, tuned


@pytest.fixture
def books(tmp_path):
    return Books(tmp_path / "study")


@pytest.fixture(scope="session")
def mixed(tmp_path_factory):
    """A study with some of everything: both modes, searches of both kinds, hostile labels and runs without scores."""
    books = Books(tmp_path_factory.mktemp("mixed") / "study")
    for seed in range(2):
        books.run(levels((200, 2 + seed), (800, 8)), tuned(2, 100, 1000), search="random", seed=seed)
        books.solved(5 + seed, 4 + seed, seed=seed, label=FORMULA, mode__num_envs=1)
    books.scores([6, 6], 1000)
    for lr in (0.1, 0.2):
        books.scores([-lr, 1], 500, label=MARKUP, algo__lr=lr)
    books.scores([1, 2], env="other")
    books.scores([3, 5], env="other", label=MARKUP)
    books.plan(seed=7, steps=1000)
    books.run(levels((10, 0)), record={"status": "failed", "error": "The reward was NaN."}, seed=8, steps=1000)
    return books.path
