import sys

import pytest
from hydra import compose, initialize_config_dir
from hypothesis import given, settings
from hypothesis import strategies as st
from omegaconf import OmegaConf

from harness.cli import main
from harness.errors import ConfigError
from harness.sweep import compose_runs
from harness.sweep.compose import Sweep
from harness.sweep.library import CONF
from harness.sweep.plan import make_plan

EXPERIMENT = """\
# @package _global_
defaults:
  - override /env: acrobot
algo:
  gamma: 0.9
sweep:
  seed: 0..2
  budget.steps: 50_000
arms:
  plain:
    algo: dqn,c51
  slow:
    label: slow (é)
    algo.lr: 1e-5
    algo.hidden_sizes: [8, 8]
    env: [cartpole, mountaincar]
    budget.steps: 70_000
sizes:
  reduced:
    seed: 0
    budget.steps: 5_000
    arms:
      slow: {budget.steps: 7_000}
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])


def write(root, name, text):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_bytes(text.encode())


def outline(argv):
    return [(run.algo_title, run.env.name, run.budget.steps, run.seed) for run in compose_runs(argv)]


def options(group):
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(st.fixed_dictionaries({g: st.sampled_from(options(g)) for g in ("algo", "env", "mode", "search", "launcher")}))
def test_composition_equals_hydras_own(choices):
    overrides = [*(f"{group}={option}" for group, option in choices.items()), "+env.kwargs.a={b:[1,2]}", "seed=3"]
    with initialize_config_dir(str(CONF), version_base="1.3"):
        expected = OmegaConf.to_container(compose("config", overrides))
    assert list(Sweep.parse(overrides).settings(resolve=False)) == [expected]


@pytest.mark.parametrize(
    "argv",
    [
        ["-m", "algo=dqn,c51", "seed=range(3)"],
        ["algo=dqn,c51", "-m", "seed=0..2"],
        ["algo=[dqn,c51]", "algo={gamma:0.9}", "seed=[0,1,2]"],
        ["algo=DQN,C51", "seed=0,1..2", "--multirun"],
        ["+algo=choice(dqn,c51,dqn)", "seed=sort(2,0,1)", "hydra.mode=MULTIRUN"],
    ],
)
def test_each_spelling_of_a_sweep_gives_the_same_runs(argv):
    assert [(run.algo.name, run.seed) for run in compose_runs(argv)] == [
        (a, s) for a in ("dqn", "c51") for s in range(3)
    ]


def test_values_need_no_plus_and_a_search_space_stands_whole():
    [listed] = compose_runs(["search=random", "+search.space.lr=[1e-3,1e-4]"])
    assert listed.search.space["lr"].choice == [1e-3, 1e-4]
    [ranged] = compose_runs(
        ["search=random", "search.space={gamma:[0.9]}", "seed=1", "search.space={lr:{log:[1e-4,1e-2]}}"]
    )
    assert {key: value.log for key, value in ranged.search.space.items()} == {"lr": (1e-4, 1e-2)}
    [run] = compose_runs(["env.kwargs.sutton_barto_reward=true"])
    assert run.env.kwargs == {"sutton_barto_reward": True}


def test_interpolations_see_each_runs_own_seed():
    assert [run.label for run in compose_runs(["label=${algo.name}-${seed}", "seed=1,2"])] == ["dqn-1", "dqn-2"]


@pytest.mark.parametrize("text", ["a b", "50%j", "$(touch x)", 'it\'s "so"', "é,ü", "1e-3", "[bold]x"])
def test_labels_and_studies_stay_text(text):
    plan = make_plan(Sweep.parse([f"label={text}", f"study={text}"]))
    assert ([run.config.label for run in plan.runs], str(plan.study)) == ([text], text)


def test_tuning_environments_expand_to_their_options_settings():
    [setting] = Sweep.parse(["search.envs=[acrobot,{env:mountaincar,time_limit:7}]"]).settings()
    [acrobot], [mountaincar] = (Sweep.parse([f"env={env}"]).settings() for env in ("acrobot", "mountaincar"))
    assert setting["search"]["envs"] == [acrobot["env"], {**mountaincar["env"], "time_limit": 7}]


@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff---\r\n" + text.replace("\n", "\r\n")], ids=["clean", "windows"]
)
def test_an_experiment_holds_arms_that_are_no_cross_product(tmp_path, saved):
    write(tmp_path, "my/experiment/x.yaml", saved(EXPERIMENT))
    argv = ["-cd", "my", "experiment=x"]
    arms = [("dqn", "acrobot", 50_000), ("c51", "acrobot", 50_000)]
    arms += [("slow (é)", "cartpole", 70_000), ("slow (é)", "mountaincar", 70_000)]
    assert outline(argv) == [(*arm, seed) for arm in arms for seed in range(3)]
    last = compose_runs(argv)[-1].algo
    assert (last.gamma, last.lr, list(last.hidden_sizes)) == (0.9, 1e-5, [8, 8])


def test_a_size_changes_the_experiment_and_the_command_line_changes_both(tmp_path):
    write(tmp_path, "my/experiment/x.yaml", EXPERIMENT)
    argv = ["--config-dir", "my", "experiment=x", "size=reduced"]
    assert [run[2:] for run in outline(argv)] == [(5_000, 0), (5_000, 0), (7_000, 0), (7_000, 0)]
    smoke = compose_runs(["budget=smoke"])[0].budget.steps
    assert outline([*argv, "arm=slow", "budget=smoke", "seed=4..5", "env=acrobot"]) == [
        ("slow (é)", "acrobot", smoke, seed) for seed in (4, 5)
    ]
    with pytest.raises(ConfigError, match="Did you mean reduced"):
        compose_runs([*argv[:3], "size=reduce"])


def test_a_users_options_extend_packaged_ones(tmp_path):
    write(tmp_path, "my/algo/mine.yaml", "defaults: [dqn, _self_]\nlr: 1e-5\n")
    write(tmp_path, "my/preset/zoo/mine.yaml", "# @package algo\nlr: 0.5\n")
    write(tmp_path, "my/top.yaml", "defaults: [config, _self_]\nseed: 7\n")
    assert compose_runs(["hydra.searchpath=[file://my]", "algo=mine"])[0].algo.lr == 1e-5
    assert compose_runs(["-cd", "my", "preset=zoo/mine"])[0].algo.lr == 0.5
    assert [(run.algo.name, run.seed) for run in compose_runs(["-cd", "my", "-cn", "top", "algo=c51"])] == [("c51", 7)]


@pytest.mark.parametrize("name", ["algo/dqn.yaml", "config.yaml"])
@pytest.mark.parametrize("flag", ["--config-dir=my", "hydra.searchpath=[file://my]"])
def test_a_users_file_that_a_packaged_one_would_hide_is_refused(tmp_path, name, flag):
    write(tmp_path, f"my/{name}", "lr: 0.5\n")
    with pytest.raises(ConfigError, match=f"my/{name} would be ignored.*Rename it"):
        compose_runs([flag])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("algo=dqnn", "Did you mean dqn?"),
        ("algo.lrr=1", "Did you mean lr?"),
        ("lr=1", "Did you mean algo.lr?"),
        ("sed=1", "Did you mean seed?"),
        ("algo.lr=1e-3,-1", "algo.lr=-1 is not allowed"),
        ("algo.lr.x=1", "algo.lr.x is not a setting"),
        ("algo={dqn,c51}", "Cannot read algo="),
        ("~seed", "needs a seed"),
        ("algo=null", "needs a choice of algo"),
        ("launcher={name:x}", "launcher.name=x"),
        ("budget=5000", "budget.steps=5000"),
        ("preset=zoo/none_such", "preset=zoo/none_such is not an option"),
        ("env=CartPole-v1", "env=gym env.id=CartPole-v1"),
        ("env=gym", "env.id has no usable value"),
        ("env=gym env.id=Nope-v0", "Nope"),
        ("env=cartpole,pendulum", "continuous"),
        ("mode.num_envs=2", "declare mode=solve"),
        ("search=random search.trial_steps=90000", "search.trial_steps"),
        ("algo.target=nowhere:Learner", "cannot be imported"),
        ("seed=0 seed=1 seed=2", "seed is given twice"),
        ("seed=3..1", "gives no values"),
        ("seed=range(0,5,0)", "seed=range"),
        ("seed=interval(0,5)", "no list of values"),
        ("seed=shuffle(range(1000000000000))", "one command takes 100,000"),
        ("seed=0..999999999999", "one command takes 100,000"),
        ("seed=range(1000) algo.lr=range(0.001,1,0.001)", "one command takes 100,000"),
        ("hydra/launcher=submitit_slurm", "launcher=slurm"),
        ("launcher=local,slurm", "launcher differs"),
        ("launcher.partition=gpu", "launcher.partition=gpu is not a setting"),
        ("launcher.mem_gb=0.1", "Raise launcher.mem_gb"),
        ("tracker.project=a/b", "W&B projects"),
        (f"tracker.tags=[{'x' * 65}]", "at most 64"),
        ("study=/dev/null/study", "not a writable folder"),
        ("-cd nowhere", "does not exist"),
        ("-cn nowhere", "nowhere"),
        ("--fast", "unrecognized"),
    ],
)
def test_bad_input_is_told_the_way_out_and_writes_nothing(line, message, tmp_path, capsys):
    assert main(["run", *line.split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.yaml", "sweep: [1\n", r"my/experiment/x\.yaml"),
        ("x.yml", "", "rename x.yml"),
        ("x.yaml", "sweep: {seed: 1}\n", "first line must be"),
        ("x.yaml", "# @package _global_\nsearch: random\n", "under `sweep:`"),
        ("x.yaml", "# @package _global_\narms: [a, b]\n", "give each a name"),
    ],
)
def test_a_mistake_in_a_file_is_explained(tmp_path, name, text, message):
    write(tmp_path, f"my/experiment/{name}", text)
    with pytest.raises(ConfigError, match=message):
        compose_runs(["-cd", "my", "experiment=x"])


def test_help_lists_the_options_and_cfg_shows_the_settings(capsys):
    assert main(["run", "--help"]) == 0
    assert "local, slurm" in capsys.readouterr().out
    assert main(["run", "--cfg", "job", "algo.lr=0.25", "-p", "algo"]) == 0
    assert OmegaConf.create(capsys.readouterr().out).lr == 0.25


def test_a_dry_run_counts_the_steps_and_writes_nothing(tmp_path, capsys):
    line = "search=none,random search.trials=4 search.trial_steps=5000 budget.steps=100000 seed=0..4 dry_run=true"
    assert main(["run", *line.split(), "launcher.workers=1"]) == 0
    printed = capsys.readouterr().out
    assert "10 to do in 2 packs" in printed
    assert "1,000,000 steps, 10% of them in search" in printed  # Five runs search for 20,000 steps each.
    assert not list(tmp_path.iterdir())


def test_the_default_study_follows_the_settings_but_not_the_seeds_or_the_launcher():
    def study(line):
        return make_plan(Sweep.parse(line.split())).study

    first = study("algo=dqn,c51 seed=0..4")
    assert str(first).startswith("studies/c51+dqn-cartpole-")
    assert study("algo=c51,dqn seed=9 launcher=slurm tracker=none") == first
    assert study("algo=dqn,c51 algo.lr=0.123") != first
