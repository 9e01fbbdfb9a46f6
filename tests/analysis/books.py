"""Studies written by hand, so that tests know every episode."""

import numpy as np

from harness.store.files import write_json
from harness.store.record import Attachments, Ending, Episodes, Evaluation, Record, Segment
from harness.store.study import StudyFolder

MARKUP = r"a_b & <b>50%</b> $x$ [red] \fi{ #^~| λé中"
FORMULA = "=1+1"
ENVIRONMENT = {
    "id": "Toy-v0",
    "layers": ["toy 1.0", "gymnasium 1.4.0"],
    "observation": "4 numbers, unprocessed.",
    "actions": "2 discrete actions.",
    "termination": "Ends after 500 steps.",
    "stochasticity": "No sticky actions.",
    "reward": "Unclipped.",
    "time_limit": 500,
    "optimal_return": None,
    "references": {},
    "reward_bound": None,
}


def episodes_of(lengths, returns, unfinished=False):
    lengths = np.array(lengths)
    ending = np.zeros(len(lengths), np.int8)
    ending[-1] = Ending.UNFINISHED if unfinished else Ending.TERMINATED
    return Episodes(lengths.cumsum(), lengths, np.array(returns, float), np.zeros(len(lengths), np.int32), ending)


def levels(*stretches):
    """Episodes of 10 steps. Each stretch is (steps, the return of its episodes)."""
    returns = [value for steps, value in stretches for _ in range(steps // 10)]
    return episodes_of([10] * len(returns), returns)


def tuned(trials, trial_steps, steps, winner=0):
    settings = [{"lr": 10.0 ** -(trial + 1)} for trial in range(trials)]
    segments = [
        Segment("trial", k * trial_steps, trial_steps, settings[k], k, score=k, status="done", won=k == winner)
        for k in range(trials)
    ]
    search_steps = trials * trial_steps
    return [*segments, Segment("final", search_steps, steps - search_steps, settings[winner], status="done")]


def evaluations(validation, test, steps=100):
    return [
        Evaluation("validation", 0, steps // 2, [validation / 2], [2], 0.5),
        Evaluation("validation", 0, steps, [validation], [2], 1.0),
        Evaluation("test", 0, steps, [test], [2], 1.0),
    ]


class Books:
    def __init__(self, path):
        self.path = path
        self.study = StudyFolder.create(path)
        self.count = 0

    def plan(self, seed=0, steps=100, algo="dqn", env="toy", mode="proxy", search="none", label=None, **changes):
        """`changes` are settings, with __ for the dot: `algo__lr=0.1`."""
        config = {
            "algo": {"name": algo, "kind": algo, "target": "toy:Agent", "origin": "A guess.", "task_tuned": False}
            | {"space": {"lr": {"log": [1e-4, 0.1], "choice": None}}, "lr": 1e-3, "gamma": 0.99},
            "env": {"name": env, "id": f"{env}-v0", "kwargs": {}, "metric": "episode_return"},
            "budget": {"steps": steps},
            "mode": {"name": mode, "num_envs": 1, "eval_every": None, "resets": None, "eval_kwargs": None},
            "search": {"name": search, "space": None, "trials": 2, "final": "fresh"},
            "seed": seed,
            "label": label,
            "device": changes.pop("device", "cpu"),
        }
        for key, value in changes.items():
            group, name = key.split("__")
            config.setdefault(group, {})[name] = value
        num_envs = config["mode"]["num_envs"]
        titles = {"algo": (label or algo) + (f"-{num_envs}env" if num_envs > 1 else ""), "env": env}
        self.count += 1
        folder = self.study.run(f"{algo}-s{seed}-{self.count:04}")
        write_json(folder.path / "plan.json", {"config": config, "titles": titles, "code": "v1"}, durable=False)
        return folder

    def run(self, episodes, segments=None, record=(), rewards=None, test_rewards=None, **plan):
        """Unless `rewards` are given, each episode's return is spread evenly over its steps."""
        steps = int(episodes.length.sum())
        folder = self.plan(**{"steps": steps, **plan})
        if rewards is None:
            rewards = np.repeat(episodes.episode_return / episodes.length, episodes.length)
        segments = segments or [Segment("final", 0, steps, {}, status="done")]
        starts = np.unique([segment.start for segment in segments] + list(range(0, steps, max(50, steps // 200))))
        ends = np.append(starts[1:], steps)
        bins = {"end_step": ends, "reward": np.add.reduceat(rewards, starts), "cpu_seconds": ends / 50, "updates": ends}
        fields = {"status": "done", "cpu_seconds": steps / 50, "updates": steps, "environment": ENVIRONMENT}
        fields |= {"software": {"torch": "2.13.0", "processor": "Abacus"}, **dict(record)}
        attachments = Attachments(np.asarray(rewards, np.float32), test_rewards)
        folder.write(Record(steps=steps, segments=segments, episodes=episodes, bins=bins, **fields), attachments)
        return folder

    def scores(self, scores, steps=100, seeds=None, **plan):
        """One run for each score, which every one of its episodes has."""
        for seed, score in zip(seeds or range(len(scores)), scores, strict=True):
            self.run(levels((steps, score)), seed=seed, **plan)

    def solved(self, validation, test, online=1, steps=100, **plan):
        segments = [Segment("final", 0, steps, {}, 0, score=validation, status="done")]
        record = {"evaluations": evaluations(validation, test, steps), "simulator_steps": 6}
        return self.run(levels((steps, online)), segments, record, mode="solve", **plan)
