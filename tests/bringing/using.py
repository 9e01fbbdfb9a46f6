"""Runs on the tasks and agents of this folder."""

from running import configs, records, scores
from sweep.driving import ROOT, command

SINGLE = f"--config-dir {ROOT / 'examples/conf'} algo=q_table algo.target=bringing.agents:"
LEARNER = "algo=dqn algo.warmup_steps=20 algo.batch_size=8 algo.hidden_sizes=[8] algo.target=bringing.agents:"
SOLVE = "mode=solve mode.eval_episodes=4 mode.test_episodes=20"


def on(task, overrides=""):
    algo = "" if "algo=" in overrides else "algo=random"
    return f"env=gym env.id=bringing.tasks:{task}-v0 budget.steps=100 seed=0,1 {algo} {overrides}"


def earned(line):
    """Each run's headline score."""
    mode = configs(line)[0].mode.name
    return [getattr(scores(record, mode), "best_return" if mode == "solve" else "charged") for record in records(line)]


def launch(line, study="s"):
    return command("run", "tracker=none", "launcher.workers=1", *line.split(), f"study={study}")
