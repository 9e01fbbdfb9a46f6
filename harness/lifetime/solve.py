"""Solve mode: trials run side by side on environments of their own, and the best policy is scored on fresh episodes."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import cloudpickle
import numpy as np

from harness.agents.agent import Policy, in_task_units
from harness.agents.random import RandomAgent
from harness.config.fit import SIDE_BY_SIDE
from harness.config.run import RunConfig
from harness.config.schedule import Round
from harness.lifetime.candidate import Candidate, bins_end_to_end, episodes_end_to_end
from harness.lifetime.life import Life, metered
from harness.lifetime.pack import Pack, Seat, cohorts, seat_agent
from harness.lifetime.rows import Row, copy_rows
from harness.lifetime.stint import Stint
from harness.lifetime.tuner import Trial, Tuner
from harness.nn import Context
from harness.nn.rng import RunRng
from harness.policy import SavedPolicy
from harness.seeds import generator
from harness.spec import Array
from harness.store.record import Attachments, Record
from harness.world import Rollouts, evaluate, reference_returns

VALIDATIONS = 10  # In a whole trial, unless `mode.eval_every` says otherwise.


class SolvePack(Pack):
    def __init__(self, configs: Sequence[RunConfig]) -> None:
        super().__init__(configs)
        self._mode = configs[0].mode
        self._tuners = [Tuner(config) for config in configs]
        self._rounds = deque(self.schedule.rounds or [Round(1, self.schedule.steps)])
        self._candidates: list[list[Candidate]] = [[] for _ in configs]
        self._cohorts: deque[list[Seat[Candidate]]] = deque()  # Of the current round. They take it one after another.
        self._stint: Stint | None = None
        self._goal = 0  # The age at which trials leave the current round.
        self._test_rewards: list[Array] = []
        self._spaces: Any = None  # The task's own, for the saved policies.
        self._open_round()
        seeds = self._mode.eval_seeds
        self._references = reference_returns(configs[0].env, seeds) if seeds else {}

    def record(self, run: int) -> Record:
        candidates, tuner = self._candidates[run], self._tuners[run]
        *starts, steps = np.cumsum([0, *(candidate.world.steps for candidate in candidates)]).tolist()
        placed = list(zip(candidates, starts, strict=True))
        segments = [segment for candidate, start in placed for segment in candidate.placed_segments(start)]
        winner, pruned = tuner.winner() if self.finished else None, tuner.pruned()
        for segment in segments:
            segment.won = winner is not None and segment.trial == winner.number
            if segment.trial in pruned and segment.status == "done":
                segment.status = "pruned"
        evaluations = [evaluation for candidate in candidates for evaluation in candidate.evaluations]
        return Record(
            steps=steps,
            segments=segments,
            episodes=episodes_end_to_end(candidates, starts),
            bins=bins_end_to_end(candidates),
            evaluations=evaluations,
            simulator_steps=sum(candidate.evaluation_steps + candidate.world.extra_steps for candidate in candidates),
            breaks=[start + step for candidate, start in placed for step in candidate.world.breaks],
            **self._summary(run),
        )

    def attachments(self, run: int) -> Attachments:
        rewards = np.concatenate([candidate.world.rewards() for candidate in self._candidates[run]])
        chosen = self._chosen(run)
        policy = SavedPolicy(chosen.policy, self._spaces, chosen.world.spec.frame_stack > 1)
        return Attachments(rewards, self._test_rewards[run], cloudpickle.dumps(policy))

    def _lives(self, run: int) -> list[Life]:
        return list(self._candidates[run])

    def _summary(self, run: int) -> dict[str, Any]:
        summary = super()._summary(run)
        if self._references:
            summary["environment"]["validation_references"] = self._references
        return summary

    def _work(self, deadline: float) -> None:
        if not self._cohorts:
            self._test(len(self._test_rewards))
            if len(self._test_rewards) == len(self.configs):
                self._finish()
            return
        seats = self._cohorts[0]
        candidates = [seat.life for seat in seats]
        stint = self._stint = self._stint or self._begin_stint(seats)
        self._spaces = self._spaces or candidates[0].world.simulators[0].spaces()
        age, envs = candidates[0].steps, self._mode.num_envs
        validations = VALIDATIONS if getattr(self.configs[0].algo, "learns", True) else 1
        period = max((self._mode.eval_every or self.schedule.steps // validations) // envs, 1) * envs
        validation = min(age + period - age % period, self._goal)
        stint.play(deadline, validation - age)
        if candidates[0].steps == validation:
            self._validate(candidates, in_task_units(stint.agent.policy(), stint.agent.context.spec))
        if not stint.steps_left:
            self._end_stint(stint, seats)

    def _open_round(self) -> None:
        opened, seats = self._rounds.popleft(), []
        self._goal = opened.steps + (self._goal if opened.survivors else 0)
        for run, (config, tuner, candidates) in enumerate(
            zip(self.configs, self._tuners, self._candidates, strict=True)
        ):
            trials = tuner.open(opened) if self.schedule.trials else [Trial(0, {})]
            if not opened.survivors:
                candidates += [Candidate(config, trial) for trial in trials]
            for trial in trials:
                candidate = candidates[trial.number]
                role = (trial.number, 0) if candidate.searched else ("final",)
                algo = config.algo.with_params(trial.params)
                seats.append(Seat(run, candidate, algo, role, self.schedule.steps, candidate.parked))
            for candidate in candidates:
                candidate.parked = None
                if candidate.trial not in trials:
                    candidate.world.close()
        self._cohorts.extend(cohorts(seats, len(self.configs) * SIDE_BY_SIDE))

    def _begin_stint(self, seats: list[Seat[Candidate]]) -> Stint:
        for seat in seats:
            candidate = seat.life
            seat.algo = candidate.config.algo.with_params(candidate.params)
            purpose, trial = ("trial", candidate.trial.number) if candidate.searched else ("final", None)
            candidate.begin(purpose, candidate.params, trial)
        steps = min(self._goal - seats[0].life.steps, self.schedule.bandit_period or self._goal)
        return Stint(seat_agent(seats, self.configs[0].device), [seat.life for seat in seats], steps)

    def _end_stint(self, stint: Stint, seats: list[Seat[Candidate]]) -> None:
        self._stint = None
        comes_back = self._rounds and self._rounds[0].survivors
        for position, seat in enumerate(seats):
            candidate = seat.life
            candidate.end()
            seat.parked = Row(stint.agent, position, len(seats))
            if candidate.bandit:
                candidate.bandit.report(candidate.segment.score)
            if candidate.steps == self._goal:
                candidate.trial.report(candidate.score, candidate.diverged_at is not None)
                candidate.parked = seat.parked if comes_back else None
                if not comes_back:
                    candidate.world.close()
        if seats[0].life.steps == self._goal:
            self._cohorts.popleft()
            if not self._cohorts and self._rounds:
                self._open_round()

    def _validate(self, candidates: list[Candidate], live_policy: Policy) -> None:
        """Every checkpoint of a run plays the same episodes, on a copy of its policy, so training cannot tell."""
        with metered(candidates):
            rows = [Row(live_policy, position, len(candidates)) for position in range(len(candidates))]
            count = self._mode.eval_episodes or 0
            seeds = [self._mode.eval_seeds or _episode_seeds(each, "validation", count) for each in candidates]
            results = self._evaluate(candidates, seeds, copy_rows(rows))
        for candidate, rollouts, row in zip(candidates, results, rows, strict=True):
            candidate.validate(rollouts, row)

    def _test(self, run: int) -> None:
        """The episodes that chose a policy flatter it, so its score comes from others."""
        candidate = self._chosen(run)
        seeds = [_episode_seeds(candidate, "test", self._mode.test_episodes or 0)]
        if candidate.policy is None:  # It diverged before its first checkpoint.
            rng = RunRng([generator(candidate.config.seed, "fallback")])
            context = Context([candidate.config.algo], candidate.world.spec, rng, 1, 1, "cpu")
            candidate.policy = in_task_units(RandomAgent(context).policy(), context.spec)
        with metered([candidate]):
            (rollouts,) = self._evaluate([candidate], seeds, copy_rows([Row(candidate.policy, 0, 1)]))
        if np.isfinite(rollouts.returns).all():
            candidate.note("test", candidate.kept.step if candidate.kept else 0, rollouts)
        else:
            candidate.world.error = candidate.world.error or "A test episode gave a non-finite value."
        self._test_rewards.append(rollouts.rewards)

    def _evaluate(self, candidates: list[Candidate], seeds: list[list[int]], policy: Policy) -> list[Rollouts]:
        run_seeds = [candidate.config.seed for candidate in candidates]
        results = evaluate(self.configs[0].env, self._mode.eval_kwargs, seeds, policy, run_seeds)
        for candidate, rollouts in zip(candidates, results, strict=True):
            candidate.sources |= rollouts.sources
            candidate.evaluation_steps += int(rollouts.lengths.sum()) + rollouts.planning_steps
        return results

    def _chosen(self, run: int) -> Candidate:
        winner = self._tuners[run].winner()
        return self._candidates[run][winner.number if winner else 0]


def _episode_seeds(candidate: Candidate, role: str, count: int) -> list[int]:
    return generator(candidate.config.seed, role).integers(2**63, size=count).tolist()
