import time

import numba
import numpy as np
import pytest
from running import configs, finished, records, scores
from toys import toy

import harness
from harness import contracts
from harness.lifetime.life import Life, metered
from harness.store.runs import RunFolder
from harness.world import evaluate, ou

DIAL = toy("Dial") + " algo.dial=0.0 env=gym env.id=toys:Hill-v0 env.isolate=false mode=solve"
SPACE = "search.space={dial:{linear:[-1,1]}}"
FEW = "mode=solve mode.eval_episodes=2 mode.test_episodes=2"
DQN = f"{FEW} algo.warmup_steps=10 algo.hidden_sizes=[8] algo.batch_size=4 budget.steps=160"
PPO = f"{FEW} algo=ppo algo.rollout_steps=16 algo.normalize_obs=true algo.lr=0.01 budget.steps=400"


@pytest.mark.parametrize("line", [DQN, PPO, f"{FEW} algo=random budget.steps=200"])
def test_evaluating_often_or_only_at_the_end_gives_identical_training(line):
    often, never = (records(line, f"mode.num_envs=2 mode.eval_every={every}")[0] for every in (14, 10_000))
    assert len(never.evaluations) == 2 < len(often.evaluations)
    np.testing.assert_equal(vars(often.episodes), vars(never.episodes))


@pytest.mark.parametrize(
    "search", ["none", "random", "grid", "tpe search.trials=6", "halving", "bandit search.period_steps=50"]
)
def test_a_search_side_by_side_is_the_same_alone_in_a_pack_and_resumed(search):
    pack = contracts.neighbours(configs(DQN, f"search={search} mode.num_envs=2 mode.eval_every=70")[0], 2)
    contracts.check_ledger(pack[0])
    contracts.check_pack_independence(pack)
    contracts.check_resume(pack)


@pytest.mark.parametrize(
    "search", ["grid search.points=9", "random search.trials=30", "tpe search.trials=24", "halving search.trials=32"]
)
def test_each_tuner_finds_the_top_of_the_hill(search):
    few = "mode.eval_episodes=1 mode.test_episodes=1 mode.eval_every=32 budget.steps=32"
    for record in records(DIAL, SPACE, few, f"search={search} seed=0..1"):
        (winner,) = (segment for segment in record.segments if segment.won)
        assert winner.params["dial"] == pytest.approx(0.5, abs=0.15)
        assert scores(record, "solve").best_return == pytest.approx(1 - (winner.params["dial"] - 0.5) ** 2)


def test_the_score_has_no_selection_bias_though_validation_does():
    # Every setting is worth 0, and noise that depends on the setting makes some look better on any given episodes.
    noise = "env.id=toys:Lottery-v0 mode.eval_episodes=1 mode.test_episodes=1 budget.steps=1"
    found = records(DIAL, SPACE, noise, "search=random search.trials=8 seed=0..199")
    chosen = [next(segment.score for segment in record.segments if segment.won) for record in found]
    assert np.mean(chosen) > 1.2  # The largest of 8 standard normals averages 1.42.
    assert abs(np.mean([scores(record, "solve").best_return for record in found])) < 3 / 200**0.5


def test_the_budget_is_for_each_trial_in_whole_vector_steps():
    (record,) = records(DIAL, SPACE, "search=random search.trials=3 mode.num_envs=4 budget.steps=22 mode.eval_every=8")
    assert [(segment.start, segment.steps) for segment in record.segments] == [(0, 20), (20, 20), (40, 20)]
    assert [each.step for each in record.evaluations if each.trial == 0 and each.purpose == "validation"] == [8, 16, 20]
    assert record.simulator_steps == 3 * 3 * 10 + 30


@pytest.mark.parametrize("keep", ["best", "last"])
def test_the_saved_policy_is_the_kept_checkpoint_with_its_own_normaliser(keep, tmp_path):
    pack = finished(PPO, f"mode.keep={keep} mode.eval_seeds=[1,2,3] mode.eval_every=20 seed=0..2")
    for run, config in enumerate(pack.configs):
        record = pack.record(run)
        *validations, test = record.evaluations
        kept = max(validations, key=lambda each: np.mean(each.returns)) if keep == "best" else validations[-1]
        assert test.step == kept.step
        RunFolder(tmp_path / str(run)).write(record, pack.attachments(run))
        (replayed,) = evaluate(config.env, None, [[1, 2, 3]], harness.load_policy(tmp_path / str(run)).packed)
        assert replayed.returns.tolist() == kept.returns


def test_evaluation_only_settings_never_reach_training():
    (record,) = records(DIAL, "mode.eval_kwargs={top:0.0} budget.steps=10")
    assert (scores(record, "solve").charged, scores(record, "solve").best_return) == (0.75, 1)


def test_a_run_that_diverges_keeps_its_last_sound_checkpoint():
    (record,) = records(DIAL, "algo.fails_at=5.0 budget.steps=12 mode.eval_every=4 mode.keep=last")
    assert (record.segments[0].status, record.segments[0].diverged_at) == ("diverged", 5)
    assert [(each.purpose, each.step) for each in record.evaluations] == [("validation", 4), ("test", 4)]


def test_known_policies_are_scored_on_the_listed_validation_episodes():
    seeds = ",".join(map(str, ou.PUBLISHED_SEEDS))
    (run,) = records(f"algo=random env=ou_spread mode=solve budget.steps=32 mode.eval_seeds=[{seeds}]")
    assert run.environment["validation_references"] == pytest.approx({"threshold": 2.837, "optimal": 3.319}, abs=1e-3)


def test_compiling_is_not_counted_as_a_runs_compute():
    (config,) = configs("algo=random")
    life, start = Life(config, config.env, 1), time.process_time()
    with metered([life]):
        numba.njit(lambda size: np.arange(size).sum())(3)
    assert life.cpu_seconds < (time.process_time() - start) / 2
