"""The shipped online experiments."""

import math
from pathlib import Path

import pytest

from harness.lifetime import start_pack
from harness.sweep import compose_runs

FOLDER = Path(__file__).parents[1] / "conf" / "experiment"
ONLINE = sorted(path.stem for path in FOLDER.glob("*.yaml") if not path.stem.startswith("batch_rl"))
SMOKE = {
    "collapse": "budget.steps=2100 mode.eval_episodes=1 mode.test_episodes=1",
    "eval_gap": "budget.steps=5020 mode.eval_episodes=1 mode.test_episodes=1",
    "ou_agents": "mode.test_episodes=20",
    "parallel_envs": "budget.steps=4224",
    "published": "budget.steps=2100",
    "resets": "budget.steps=2100",
    "tuners": "budget.steps=12000",
    "tuning_cost": "budget.steps=6000",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ONLINE)
def test_every_arm_runs(name):
    packs = {}
    for config in compose_runs([f"experiment={name}", "seed=0", *SMOKE[name].split()]):
        packs.setdefault(config.pack_key, []).append(config)
    for configs in packs.values():
        pack = start_pack(configs)
        pack.advance(math.inf)
        record = pack.record(0)
        assert (record.status, record.steps) == ("done", configs[0].planned_steps)
        assert name != "ou_agents" or record.updates == 2048 - 127


@pytest.mark.parametrize("name", ["collapse", "eval_gap", "parallel_envs", "resets", "tuning_cost"])
def test_the_reduced_size_is_smaller_and_has_the_same_rows(name):
    full, reduced = (compose_runs([f"experiment={name}", f"size={size}"]) for size in ("full", "reduced"))
    assert sum(config.planned_steps for config in reduced) < sum(config.planned_steps for config in full) / 2
    rows = [{(config.algo_title, config.env.title, config.search.name) for config in runs} for runs in (full, reduced)]
    assert rows[0] == rows[1]
