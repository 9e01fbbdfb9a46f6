import numpy as np
import pytest
from envs import read_log
from running import configs, records, scores
from toys import toy

from harness import contracts

DIAL = toy("Dial") + " algo.dial=0.0"
HILL = "env=gym env.id=toys:Hill-v0"
SCRIPT = "env=gym env.id=envs:Scripted-v0 env.kwargs.continuous=true"
DQN = "algo.warmup_steps=10 algo.hidden_sizes=[8] algo.batch_size=4 budget.steps=600"
SEARCHES = [
    "search=random",
    "search=grid",
    "search=tpe search.trials=5",
    "search=halving",
    "search=bandit search.period_steps=70",
    "search=random search.final=continue",
    "search=halving search.final=continue search.space={hidden_sizes:[[4],[8]],n_step:{integer:[1,2]}}",
    "search=random mode.eval_every=90 mode.eval_steps=35",
]


def outline(record):
    return [(segment.purpose, segment.start, segment.steps) for segment in record.segments]


def logged(record, name):
    """At the end of each segment."""
    ends = [segment.start + segment.steps for segment in record.segments]
    return record.bins[name][np.isin(record.bins["end_step"], ends)].tolist()


def test_trials_are_judged_by_their_own_episodes_and_charged_for_all_their_steps():
    (record,) = records(
        DIAL, SCRIPT, "env.kwargs.lengths=[5,5,10,15,15,20,25,25,99] budget.steps=125",
        "search=grid search.space={dial:[0.1,0.2]} search.trial_steps=20",
    )  # fmt: skip
    assert outline(record) == [("trial", 0, 20), ("trial", 20, 20), ("final", 40, 85)]
    assert [(segment.score, segment.won) for segment in record.segments[:2]] == [(7.5, False), (15, True)]
    assert record.segments[2].params == {"dial": 0.2}
    assert (scores(record).charged, scores(record).uncharged) == pytest.approx((19, 385 / 17))


def test_the_fallback_is_charged_and_a_diverged_trial_cannot_win():
    (record,) = records(
        DIAL, SCRIPT, "env.kwargs.lengths=[10,5,5,4,4,4,4,4,10,10] env.kwargs.reward=-1 budget.steps=60",
        "algo.fails_at=99.0 search=grid search.space={fails_at:[3.0,20.0]} search.trial_steps=10",
    )  # fmt: skip
    assert [(s.status, s.diverged_at) for s in record.segments] == [("diverged", 3), ("done", None), ("diverged", 40)]
    assert scores(record).charged == pytest.approx(-43 / 6)


@pytest.mark.parametrize(("space", "params"), [("[1.0,50.0,60.0]", {"fails_at": 50.0}), ("[1.0,2.0]", {})])
def test_ties_go_to_the_earlier_sound_trial_and_with_none_the_configured_setting_runs(space, params):
    search = f"search=grid search.space={{fails_at:{space}}} search.trial_steps=6"
    (record,) = records(DIAL, SCRIPT, "algo.fails_at=99.0 budget.steps=30", search)
    assert record.segments[-1].params == params


@pytest.mark.parametrize("search", SEARCHES)
def test_a_lifetime_is_one_instance_for_exactly_its_budget_with_no_extra_reset(search, tmp_path):
    found = records(DQN, search, f"seed=0..1 env=gym env.id=envs:Recording-v0 env.kwargs.log={tmp_path}/log")
    used = [instance for instance in read_log(tmp_path / "log") if instance.resets]
    assert len(used) == 2
    for record, seen in zip(found, used, strict=True):
        assert len(seen.rewards) == record.steps == sum(segment.steps for segment in record.segments) == 600
        assert seen.resets[1:] == [(end, None, None) for end in seen.ends]
        lengths, tail = np.array([length for length, _ in seen.episodes]), 600 - seen.ends[-1]
        assert scores(record).charged == pytest.approx((lengths @ lengths + tail * max(tail, lengths[-1])) / 600)
    assert used[0].resets[0] != used[1].resets[0]


@pytest.mark.parametrize("search", SEARCHES)
def test_a_search_is_the_same_alone_in_a_pack_and_resumed(search):
    pack = contracts.neighbours(configs(DQN, search)[0])
    contracts.check_pack_independence(pack)
    contracts.check_resume(pack)


@pytest.mark.parametrize(
    "search", ["grid search.points=9", "random search.trials=30", "tpe search.trials=20", "halving search.trials=32"]
)
def test_each_tuner_finds_the_top_of_the_hill(search):
    found = records(DIAL, HILL, f"search={search} search.space={{dial:{{linear:[-1,1]}}}} budget.steps=600 seed=0..3")
    for record in found:
        assert record.segments[-1].params["dial"] == pytest.approx(0.5, abs=0.15)


def test_tpe_learns_from_its_history_where_random_search_does_not():
    def late_error(search):
        found = records(
            DIAL,
            HILL,
            f"search={search} search.trials=24 search.space={{dial:{{linear:[-1,1]}}}} budget.steps=120 seed=0..3",
        )
        return np.mean([abs(segment.params["dial"] - 0.5) for record in found for segment in record.segments[12:24]])

    assert late_error("tpe") < 0.6 * late_error("random")


def test_the_bandit_settles_on_the_best_value_in_one_agents_life():
    found = records(
        DIAL, HILL, "search=bandit search.points=5 search.space={dial:{linear:[-1,1]}} budget.steps=200 seed=0..3"
    )
    for record in found:
        dials = [segment.params["dial"] for segment in record.segments[25:]]
        assert max(set(dials), key=dials.count) == 0.5
        assert scores(record).search_steps == 0
        assert logged(record, "age") == list(range(4, 201, 4))


def test_every_seed_draws_its_own_trials():
    found = records(DIAL, HILL, "search=random search.space={dial:{linear:[-1,1]}} budget.steps=20 seed=0..2")
    assert len({segment.params["dial"] for record in found for segment in record.segments[:4]}) == 12


def test_halving_parks_agents_and_brings_the_best_back_at_their_own_age():
    search = "search=halving search.space={dial:{linear:[-1,1]}} search.trial_steps=5 search.final=continue"
    for record in records(DIAL, HILL, search, "budget.steps=100 seed=0..2"):
        first, second, final = record.segments[:4], record.segments[4:6], record.segments[6]
        best = sorted(first, key=lambda segment: -segment.score)
        assert {segment.trial for segment in second} == {segment.trial for segment in best[:2]}
        assert [segment.status for segment in best] == ["done", "done", "pruned", "pruned"]
        assert final.params == best[0].params
        assert logged(record, "age") == [5, 5, 5, 5, 15, 15, 75]
        assert set(logged(record, "planned")) == {75}


def test_the_final_agent_is_fresh_by_default():
    (record,) = records(DIAL, HILL, "search=grid search.space={dial:[0.1,0.2]} search.trial_steps=10 budget.steps=50")
    assert logged(record, "age") == logged(record, "planned") == [10, 10, 30]


def test_evaluation_takes_its_steps_from_the_budget_and_does_not_age_the_agent():
    (record,) = records(DIAL, HILL, "mode.eval_every=20 mode.eval_steps=5 budget.steps=48")
    assert outline(record) == [("final", 0, 20), ("evaluation", 20, 5), ("final", 25, 20), ("evaluation", 45, 3)]
    assert logged(record, "age") == [20, 20, 40, 40]
    assert logged(record, "planned") == [40] * 4


def test_a_search_elsewhere_leaves_the_reported_lifetime_whole():
    hills = [("OtherHill", 0.1, 1), ("ThirdHill", -0.1, 1)]
    envs = ",".join(
        f"{{env:gym,id:toys\\:{name}-v0,kwargs:{{top:{top},height:{height}}}}}" for name, top, height in hills
    )
    search = f"search=grid search.space={{dial:[-0.6,0.0,0.6]}} search.trial_steps=4 search.envs=[{envs}]"
    (record,) = records(DIAL, HILL, search, "budget.steps=30")
    assert outline(record) == [("final", 0, 30)]
    assert record.segments[0].params == {"dial": 0.0}
    assert record.transfer["steps"] == 24
    assert record.transfer["scores"]["OtherHill-v0"] == pytest.approx(1 - (0.49 + 0.01 + 0.25) / 3)


def test_an_environment_that_gives_nan_fails_its_run_where_it_did():
    (record,) = records(DIAL, SCRIPT, "env.kwargs.nan_at=15 budget.steps=60 search=grid search.space={dial:[0.1,0.2]}")
    assert (record.status, record.steps) == ("failed", 15)
    assert "non-finite" in record.error
    assert outline(record) == [("trial", 0, 12), ("trial", 12, 3)]


def test_the_environments_stream_does_not_depend_on_the_algorithm(tmp_path):
    for algo in ("random", "ppo"):
        records(f"algo={algo} budget.steps=5 env=gym env.id=envs:Recording-v0 env.kwargs.log={tmp_path}/log")
    first, second = (instance.resets[0] for instance in read_log(tmp_path / "log") if instance.resets)
    assert first == second


def test_scores_are_raw_whatever_the_agent_is_shown():
    shaping = "env.reward_clip=1 algo.normalize_reward=true algo.reward_scale=0.1 algo.rollout_steps=8"
    (record,) = records("algo=ppo", SCRIPT, "env.kwargs.reward=5 budget.steps=30", shaping)
    assert scores(record).charged == 15
