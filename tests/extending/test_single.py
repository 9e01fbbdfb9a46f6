import math
import pickle

import numpy as np
import pytest
from extending.guests import runs

from harness import contracts
from harness.errors import ConfigError, HarnessError
from harness.lifetime import start_pack

COUNTER = "env=gym env.id=envs:Scripted-v0"
RIGHT_PAYS = "env=gym env.id=envs:ActionReward-v0"


def finished(configs):
    pack = start_pack(configs)
    pack.advance(math.inf)
    return pack


@pytest.mark.parametrize("cut", [False, True])
def test_it_sees_plain_transitions_and_exact_settings(notes, cut):
    lr = 0.123456789012345
    finished(runs("single", "Diarist", f"{COUNTER} +env.kwargs.truncate={cut} budget.steps=4 algo.lr={lr}"))
    endings = [(False, False), (False, False), (not cut, cut), (False, False)]
    assert notes[:4] == [(obs, obs + 1, 1.0, *ending, lr) for obs, ending in zip([0, 1, 2, 0], endings, strict=True)]
    assert [type(value) for value in notes[0][2:]] == [float, bool, bool, float]
    assert notes[4:] == ["hand over"]


def test_the_bandit_changes_its_settings_as_it_lives(notes):
    search = "search=bandit search.period_steps=3 search.space={lr:[0.3,0.7]}"
    record = finished(runs("single", "Diarist", f"{COUNTER} budget.steps=30 {search}")).record(0)
    assert [note[-1] for note in notes[:30:3]] == [segment.params.get("lr", 0.1) for segment in record.segments]
    assert {note[-1] for note in notes[:30]} == {0.1, 0.3, 0.7}


def test_evaluation_uses_greedy_in_both_modes():
    in_stream = finished(runs("single", "Contrary", f"{RIGHT_PAYS} budget.steps=5 mode.eval_every=3 mode.eval_steps=2"))
    assert in_stream.attachments(0).rewards.tolist() == [-1, -1, -1, 1, 1]
    solved = finished(runs("single", "Contrary", f"{RIGHT_PAYS} budget.steps=2 mode=solve mode.test_episodes=3"))
    assert solved.record(0).evaluations[-1].returns == [1, 1, 1]
    assert pickle.loads(solved.attachments(0).policy)(np.ones((1, 2, 1), np.float32)).tolist() == [[1, 1]]


@pytest.mark.parametrize(
    "more", ["search=halving search.final=continue mode.eval_every=40 mode.eval_steps=20", "mode=solve"]
)
def test_global_generators_are_seeded_saved_and_left_alone(more):
    (config,) = runs("single", "GlobalCoin", f"algo.global_rngs=true budget.steps=200 {more}")
    before = pickle.dumps(np.random.get_state())
    contracts.check_resume([config])
    assert pickle.dumps(np.random.get_state()) == before


def test_global_generators_differ_by_seed_and_ignore_evaluation():
    configs = runs("single", "GlobalCoin", f"{RIGHT_PAYS} algo.global_rngs=true budget.steps=40 mode=solve seed=0,1")
    (rare,) = runs(
        "single", "GlobalCoin", f"{RIGHT_PAYS} algo.global_rngs=true budget.steps=40 mode=solve mode.eval_every=40"
    )
    first, second, rarely = (finished([config]).attachments(0).rewards.tolist() for config in [*configs, rare])
    assert first == rarely != second


@pytest.mark.parametrize("how", ["action", "numpy", "torch", "loss"])
def test_nan_is_divergence_and_spares_the_neighbours(how):
    pack = finished(runs("single", "Breaks", f"algo.how={how} algo.lr=0.9,0.1 budget.steps=20"))
    broken, sound = (pack.record(run) for run in range(2))
    assert (broken.status, broken.steps) == ("done", 20)
    assert (broken.segments[0].status, broken.segments[0].diverged_at) == ("diverged", 5)
    assert sound.segments[0].status == "done"
    assert sound.bins["loss"].tolist() == [2.0] * 20


@pytest.mark.parametrize(("how", "error", "text"), [("bug", ValueError, "banana"), ("range", HarnessError, "0 to 1")])
def test_a_bug_is_never_scored(how, error, text):
    with pytest.raises(error, match=text):
        finished(runs("single", "Breaks", f"algo.how={how} algo.lr=0.9 budget.steps=20"))


def test_an_agent_that_cannot_be_pickled_says_so_at_once_and_can_still_be_tuned():
    pack = start_pack(runs("single", "Locked"))
    with pytest.raises(ConfigError, match=r"algo\.picklable=false"):
        pack.advance()
    assert pack.progress == 0
    for more in ("search=halving search.final=continue", "search=halving mode=solve mode.eval_episodes=1"):
        (config,) = runs("single", "LockedWithPolicy", f"{RIGHT_PAYS} algo.picklable=false budget.steps=40 {more}")
        assert not config.algo.resumable
        contracts.check_ledger(config)


@pytest.mark.parametrize(
    ("name", "overrides", "text"),
    [
        ("Coin", "mode=solve", "greedy"),
        ("Coin", "mode.eval_every=5 mode.eval_steps=5", "greedy"),
        ("Locked", "mode=solve algo.picklable=false", r"policy\(\)"),
        ("Contrary", "mode=solve mode.num_envs=2", "mode.num_envs=1"),
        ("Loop", "", r"no method act\(\)"),
    ],
)
def test_what_cannot_work_is_refused_when_planning(name, overrides, text):
    with pytest.raises(ConfigError, match=text):
        runs("single", name, overrides)
