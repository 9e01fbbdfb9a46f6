import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import configs

from harness.config.schedule import Round
from harness.config.space import Range
from harness.errors import ConfigError, ModeError
from harness.lifetime.tuner import Tuner


def judged(*scores_by_trial):
    tuner = Tuner(configs("search=random")[0])
    for trial, scores in zip(tuner.open(Round(len(scores_by_trial), 1)), scores_by_trial, strict=True):
        for place, score in enumerate(scores):
            trial.report(score, False, place)
    return tuner


@pytest.mark.parametrize("scores", list(itertools.permutations([math.nan, -5, -9])))
def test_nan_never_wins_in_any_order(scores):
    assert judged(*([score] for score in scores)).winner().number == scores.index(-5)


def test_over_several_environments_ranks_count_and_scales_do_not():
    assert judged([1000, 1, 1], [0, 3, 3], [5, 2, 2]).winner().number == 1


def test_grids_are_even_on_their_own_scale():
    assert Range(log=(1e-4, 1e-2)).grid(3) == [1e-4, 1e-3, 1e-2]
    assert Range(linear=(0, 1)).grid(5) == [0, 0.25, 0.5, 0.75, 1]
    assert Range(integer=(1, 3)).grid(10) == [1, 2, 3]


@given(st.sampled_from(["log", "linear", "integer"]), st.integers(1, 50), st.integers(1, 50), st.floats(0, 1))
def test_a_draw_lies_in_its_range(kind, low, width, fraction):
    assert low <= Range(**{kind: (low, low + width)}).at(fraction) <= low + width


def test_halving_spends_the_same_in_each_round_of_the_stream_and_ends_with_one_when_solving():
    proxy, solve = configs("search=halving search.trials=8 budget.steps=96000 mode=proxy,solve")
    assert proxy.schedule.rounds == [Round(8, 1600), Round(4, 3200, True), Round(2, 6400, True)]
    assert [each[:2] for each in solve.schedule.rounds] == [(8, 12000), (4, 12000), (2, 24000), (1, 48000)]


@pytest.mark.parametrize(
    ("line", "error", "words"),
    [
        ("mode.num_envs=4", ModeError, "mode.num_envs=4 .* one stream.* mode=solve"),
        ("mode.eval_episodes=5", ModeError, "separate copies"),
        ("mode.resets={low:[0],high:[1],every:5}", ModeError, "resetting to a chosen state"),
        ("mode.eval_every=5", ConfigError, "needs both"),
        ("algo.lr=-1", ConfigError, "algo.lr=-1 .* greater than 0"),
        ("algo.gamma=true", ConfigError, "algo.gamma=True .* a number"),
        ("algo=sac", ConfigError, "continuous actions"),
        ("env=pendulum", ConfigError, "discrete actions"),
        ("algo=ppo algo.minibatches=7", ConfigError, "does not divide"),
        ("algo=c51 algo.value_min=200", ConfigError, "not below"),
        ("env=minatar algo.conv=[[8,11,1]]", ConfigError, "does not fit"),
        ("search=random search.trial_steps=25000", ConfigError, "leaves nothing of budget.steps=100000"),
        ("search=random search.trial_steps=400", ConfigError, "before it learns"),
        (
            "algo=td3 env=pendulum algo.warmup_steps=0 search=random search.trial_steps=250",
            ConfigError,
            "whole episode",
        ),
        ("search=random search.space={seed:[1,2]}", ConfigError, "part of the problem"),
        ("search=random search.space={gama:[0.9]}", ConfigError, "Did you mean gamma"),
        ("search=random search.space={gamma:{linear:[0.5,2]}}", ConfigError, "algo.gamma=2"),
        ("search=random search.space={lr:{log:[0,1]}}", ConfigError, "above 0"),
        ("search=random search.space={batch_size:{linear:[8,64]}}", ConfigError, "integer"),
        ("search=bandit search.space={batch_size:[8,16]}", ConfigError, "shape"),
        ("search=bandit search.points=200", ConfigError, "400 values"),
        ("search=grid search.points=200", ConfigError, "40,000 trials"),
        ("search=random algo=random", ConfigError, "nothing to search"),
        ("search=random search.envs=[acrobot,cartpole]", ConfigError, "must not overlap"),
        ("search=random search.envs=[pendulum]", ConfigError, "discrete actions"),
        ("search=random mode=solve search.trial_steps=1000", ConfigError, "no meaning"),
    ],
)
def test_what_cannot_run_is_refused_when_planning(line, error, words):
    with pytest.raises(error, match=words):
        configs(line)


def test_a_sweep_over_a_searchs_settings_has_the_one_usual_untuned_run():
    untuned = [config for config in configs("search=none,random search.trials=4,8") if config.search.name == "none"]
    assert [config.run_id for config in untuned] == [configs("")[0].run_id]
