import math
import threading

import pytest
from envs import read_log
from extending.guests import EXAMPLES, runs

from harness.errors import ConfigError, HarnessError, ModeError
from harness.lifetime import start_pack
from harness.sweep import compose_runs


def finished(configs):
    pack = start_pack(configs)
    pack.advance(math.inf)
    return pack


def trainers_alive():
    return sum(thread.name == "trainer" for thread in threading.enumerate())


def sb3(overrides):
    pytest.importorskip("stable_baselines3")
    return compose_runs(["--config-dir", str(EXAMPLES / "conf"), "algo=sb3_ppo", *overrides.split()])


def test_stable_baselines3_is_tuned_in_one_stream_with_no_extra_step_or_reset(tmp_path):
    log = tmp_path / "log"
    env = f"env=gym env.id=envs:Recording-v0 +env.kwargs.log={log}"
    pack = finished(sb3(f"{env} algo.rollout_steps=64 budget.steps=333 search=random search.trials=2"))
    (instance,) = [each for each in read_log(log) if each.resets]
    assert len(instance.rewards) == 333
    assert [step for step, _, _ in instance.resets] == [0, *instance.ends]
    assert all(seed is None and options is None for _, seed, options in instance.resets[1:])
    assert [segment.steps for segment in pack.record(0).segments] == [66, 66, 201]  # 0.4 × 333 in two trials.
    assert trainers_alive() == 0


def test_stable_baselines3_learns_from_its_last_rollout_and_its_policy_is_scored():
    task = "env=gym env.id=envs:ActionObsReward-v0 mode=solve mode.eval_every=128"
    record = finished(sb3(f"{task} algo.rollout_steps=128 algo.lr=0.003 budget.steps=128")).record(0)
    assert record.evaluations[-1].returns == [1.0] * 30


def test_a_parked_trainer_sees_its_episode_truncated_and_is_brought_back(notes):
    env = "env=gym env.id=envs:Scripted-v0 +env.kwargs.lengths=[100]"
    search = "search=grid search.space={lr:[0.1,0.2]} search.trial_steps=2 search.final=continue"
    pack = finished(runs("trainer", "Loop", f"{env} budget.steps=6 {search}"))
    assert [note[1:] for note in notes if note[0] == 0.1] == [
        (0, 1, False, False),
        (1, 2, False, True),
        (4, 5, False, False),
        (5, 6, False, False),
    ]
    assert pack.finished
    assert trainers_alive() == 0


def test_dropping_an_unfinished_pack_ends_its_thread():
    pack = start_pack(runs("trainer", "Loop", "env=gym env.id=envs:Scripted-v0"))
    pack.advance(0)
    assert trainers_alive() == 1
    del pack
    assert trainers_alive() == 0


@pytest.mark.parametrize(
    ("name", "error", "text"),
    [
        ("Restarts", ModeError, "middle of an episode"),
        ("ChoosesStart", ModeError, "options"),
        ("GivesUp", HarnessError, "returned after 1 steps"),
    ],
)
def test_a_trainer_that_breaks_the_rules_is_stopped(name, error, text):
    with pytest.raises(error, match=text):
        finished(runs("trainer", name, "budget.steps=10"))
    assert trainers_alive() == 0


def test_the_bandit_is_refused():
    with pytest.raises(ConfigError, match="reads them once"):
        runs("trainer", "Loop", "search=bandit")
