"""Proxy mode: trials, the final agent and any evaluation take turns in one stream, which is never reset for them."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from harness.agents import Agent
from harness.config.run import RunConfig
from harness.config.schedule import Round, Schedule
from harness.lifetime.bandit import Bandit
from harness.lifetime.life import Life
from harness.lifetime.pack import Pack, Seat, cohorts, seat_agent
from harness.lifetime.rows import Row
from harness.lifetime.stint import Stint
from harness.lifetime.tuner import Trial, Tuner
from harness.scores import Curve
from harness.store.record import Attachments, Record, Segment


class Stage(NamedTuple):
    """One segment of every run in the pack."""

    purpose: str
    steps: int
    opens: Round | None = None  # The round that begins here.
    slot: int = 0  # Which of the round's trials.
    place: int = 0  # Which of the environments that the search uses.


def search_stages(schedule: Schedule) -> Iterator[Stage]:
    for each in schedule.rounds:
        for slot in range(each.trials):
            for place in range(len(schedule.search.envs or [schedule.env])):
                yield Stage("trial", each.steps, None if slot or place else each, slot, place)


def final_stages(schedule: Schedule) -> Iterator[Stage]:
    """What follows the search, cut wherever the bandit chooses or an evaluation falls due."""
    mode, left, learned = schedule.mode, schedule.final_steps, 0
    periods = [period for period in (schedule.bandit_period, mode.eval_every) if period]
    while left:
        steps = min([left, *(period - learned % period for period in periods)])
        yield Stage("final", steps)
        left, learned = left - steps, learned + steps
        if left and mode.eval_every and mode.eval_steps and learned % mode.eval_every == 0:
            yield Stage("evaluation", min(left, mode.eval_steps))
            left -= min(left, mode.eval_steps)


class Lifetime:
    """One run: its stream, its search, and the agents that it may yet bring back."""

    def __init__(self, config: RunConfig, final_learning_steps: int) -> None:
        schedule, envs = config.schedule, config.search.envs or []
        self.config = config
        self.life = Life(config, config.env, schedule.steps)
        self.elsewhere = [Life(config, env, schedule.search_steps // len(envs), 1 + i) for i, env in enumerate(envs)]
        self.tuner = Tuner(config)
        self.bandit = Bandit(config) if config.search.name == "bandit" else None
        self.round: list[Trial] = []
        self.winner: Trial | None = None
        self.parked: dict[tuple[int, int], Row[Agent]] = {}  # By trial and place.
        self.final_agent: Row[Agent] | None = None
        self.final_learning_steps = final_learning_steps

    def begin(self, run: int, stage: Stage) -> Seat:
        config = self.config
        if stage.purpose == "trial":
            if stage.opens:
                self.round = self.tuner.open(stage.opens)
                if stage.opens.survivors:
                    self._keep_parked(self.round)
            trial, life = self.round[stage.slot], (self.elsewhere or [self.life])[stage.place]
            life.begin("trial", trial.params, trial.number)
            key = trial.number, stage.place
            return Seat(
                run, life, config.algo.with_params(trial.params), key, self._trial_plan(), self.parked.pop(key, None)
            )
        if self.round:
            self._choose()
        params = self.bandit.params if self.bandit else self.winner.params if self.winner else {}
        self.life.begin(stage.purpose, params, None)
        agent, self.final_agent = self.final_agent, None
        return Seat(run, self.life, config.algo.with_params(params), ("final",), self.final_learning_steps, agent)

    def end(self, stage: Stage, life: Life, agent: Row[Agent]) -> None:
        life.end()
        if stage.purpose != "trial":
            self.final_agent = agent
            if self.bandit and stage.purpose == "final":
                self.bandit.report(life.segment.score)
            return
        trial, search = self.round[stage.slot], self.config.search
        trial.report(life.segment.score, life.segment.status != "done", stage.place)
        if search.name == "halving" or search.final == "continue":
            self.parked[trial.number, stage.place] = agent
            if search.name != "halving":
                self._keep_parked([self.tuner.winner()])

    def segments(self, life: Life) -> list[Segment]:
        """With the verdict on each trial, as far as it is known. A failed run's end where its environment did."""
        pruned, segments = self.tuner.pruned(), []
        last = {segment.trial: segment for segment in life.segments}
        for segment in life.segments:
            if life.world.error and segment.start >= life.world.steps:
                break
            dropped = segment.trial in pruned and segment is last[segment.trial] and segment.status == "done"
            won = self.winner is not None and segment.trial == self.winner.number
            steps = min(segment.steps, life.world.steps - segment.start)
            segments.append(replace(segment, steps=steps, won=won, status="pruned" if dropped else segment.status))
        return segments

    def transfer(self) -> dict[str, Any] | None:
        if not self.elsewhere:
            return None
        lives = {life.world.env.title: life for life in self.elsewhere}
        return {
            "envs": list(lives),
            "steps": sum(life.world.steps for life in self.elsewhere),
            "scores": {title: _mean_score(life) for title, life in lives.items()},
            "segments": {title: [vars(segment) for segment in self.segments(life)] for title, life in lives.items()},
        }

    def _trial_plan(self) -> int:
        """The steps that a trial's agent learns for if all goes well for it."""
        first, *later = self.config.schedule.rounds
        steps = first.steps + sum(each.steps for each in later if each.survivors)
        return steps + self.final_learning_steps if self.config.search.final == "continue" else steps

    def _choose(self) -> None:
        self.round, self.winner = [], self.tuner.winner()
        if self.winner and self.config.search.final == "continue":
            self.final_agent = self.parked.get((self.winner.number, 0))
        self.parked = {}

    def _keep_parked(self, trials: Sequence[Trial | None]) -> None:
        numbers = {trial.number for trial in trials if trial}
        self.parked = {key: agent for key, agent in self.parked.items() if key[0] in numbers}


def _mean_score(life: Life) -> float | None:
    world = life.world
    if not world.steps:
        return None
    if world.env.metric == "reward_rate":
        return world.reward / world.steps
    return float(Curve.of_episodes(world.episodes()).mean(0, world.steps))


class ProxyPack(Pack):
    def __init__(self, configs: Sequence[RunConfig]) -> None:
        super().__init__(configs)
        self._stages = deque([*search_stages(self.schedule), *final_stages(self.schedule)])
        learning_steps = sum(stage.steps for stage in self._stages if stage.purpose == "final")
        self._lifetimes = [Lifetime(config, learning_steps) for config in configs]
        self._cohorts: deque[list[Seat]] = deque()  # Of the current stage. They take it one after another.
        self._stint: Stint | None = None

    def record(self, run: int) -> Record:
        lifetime = self._lifetimes[run]
        world = lifetime.life.world
        return Record(
            steps=world.steps,
            segments=lifetime.segments(lifetime.life),
            episodes=world.episodes(),
            bins=lifetime.life.bins(),
            breaks=world.breaks,
            transfer=lifetime.transfer(),
            **self._summary(run),
        )

    def attachments(self, run: int) -> Attachments:
        return Attachments(self._lifetimes[run].life.world.rewards())

    def _lives(self, run: int) -> list[Life]:
        return [self._lifetimes[run].life, *self._lifetimes[run].elsewhere]

    def _work(self, deadline: float) -> None:
        stage = self._stages[0]
        if not self._cohorts:
            seats = [lifetime.begin(run, stage) for run, lifetime in enumerate(self._lifetimes)]
            self._cohorts.extend(cohorts(seats, len(seats)))
        seats = self._cohorts[0]
        self._stint = self._stint or self._begin_stint(seats, stage)
        self._stint.play(deadline)
        if not self._stint.steps_left:
            self._end_stint(stage, self._stint.agent, self._cohorts.popleft())
        if not self._stages or all(
            any(life.world.error for life in self._lives(run)) for run in range(len(self.configs))
        ):
            self._finish()

    def _begin_stint(self, seats: list[Seat], stage: Stage) -> Stint:
        agent = seat_agent(seats, self.configs[0].device)
        return Stint(agent, [seat.life for seat in seats], stage.steps, learns=stage.purpose != "evaluation")

    def _end_stint(self, stage: Stage, agent: Agent, seats: list[Seat]) -> None:
        self._stint = None
        keeps_stream = stage.purpose == "final" and len(self._stages) > 1 and self._stages[1].purpose == "final"
        if not keeps_stream:
            agent.hand_over()
        for position, seat in enumerate(seats):
            self._lifetimes[seat.run].end(stage, seat.life, Row(agent, position, len(seats)))
        if not self._cohorts:
            self._stages.popleft()
