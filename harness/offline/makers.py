"""The two ways to come by a data set: record a behaviour policy, or take one in from Minari's format."""

import shutil
import time
from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from harness.agents import Agent
from harness.agents.agent import Policy
from harness.config.data import CollectConfig, MinariConfig
from harness.config.mode import ModeConfig
from harness.config.run import RunConfig
from harness.errors import ConfigError
from harness.lifetime.life import Life, metered
from harness.lifetime.pack import Seat, seat_agent
from harness.lifetime.stint import Stint
from harness.nn.rng import RunRng
from harness.offline import minari_format
from harness.offline.checks import Tally
from harness.offline.dataset import Provenance, Writer, scores_of
from harness.seeds import generator
from harness.spec import Array, Spec, Step
from harness.store.record import Ending
from harness.world import Rollouts, evaluate
from harness.world.checks import specimen

_BEHAVIOUR, _RECORDING = -1, -2  # Their environments' streams. A run's own count up from 0.
_KNOWN = ("greedy", "steps", "reward", "parts", "cpu_seconds", "diverged")


class Maker(ABC):
    """Fills `folders`, one for each of `configs`, a slice at a time. It can be pickled between slices."""

    def __init__(self, configs: Sequence[RunConfig], folders: Sequence[Path], spec: Spec) -> None:
        self.configs, self.folders, self.spec = list(configs), list(folders), spec
        self.finished = False
        self.progress = self._deadline = 0.0
        self._work: Iterator[None] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_work": None}

    def advance(self, deadline: float) -> None:
        self._deadline, self._work = deadline, self._work or self._go_on()
        for _ in self._work:
            if time.perf_counter() > deadline:
                return
        self.finished = True

    @abstractmethod
    def _go_on(self) -> Iterator[None]:
        """Work from wherever the attributes say that it stands, yielding often."""


class Recorder(Agent):
    """A frozen policy, with a chance of random actions that is drawn for each episode. It writes down what it sees."""

    def __init__(self, behaviour: Agent, data: CollectConfig, rng: RunRng, writers: list[Writer]) -> None:
        super().__init__(behaviour.context)
        self.data, self.rng, self.writers = data, rng, writers
        self.greedy = behaviour.policy()
        self.starting = np.ones((len(writers), 1), bool)
        self.epsilon = np.zeros((len(writers), 1))

    def act(self, obs: Array) -> Array:
        data, (kind, chance, choice) = self.data, np.split(self.rng.uniform(3), 3, axis=1)
        if self.starting.any():
            drawn = np.where(kind < data.noisy_share, data.noisy_epsilon, data.quiet_epsilon)
            self.epsilon = np.where(self.starting, drawn, self.epsilon)
        random = (choice * self.context.spec.num_actions).astype(np.int64)
        return np.where(chance < self.epsilon, random, self.greedy(obs))

    def observe(self, obs: Array, action: Array, step: Step) -> None:
        frame = (0, -1) if self.context.spec.frame_stack > 1 else (0,)
        for run, writer in enumerate(self.writers):
            if self.starting[run, 0]:
                writer.add("frames", obs[run, *frame])
            writer.add("frames", step.next_obs[run, *frame])
            writer.add("actions", action[run])
            if step.ended[run, 0]:
                writer.end_episode(step.terminated[run, 0])
        self.starting = step.ended

    def policy(self) -> Policy:
        return self.greedy

    def hand_over(self) -> None:
        for writer, starting in zip(self.writers, self.starting[:, 0], strict=True):
            if not starting:
                writer.end_episode(False)


class Collector(Maker):
    """A separate run for each seed, on streams and ledgers of its own. The seeds advance as one pack."""

    def __init__(self, configs: Sequence[RunConfig], folders: Sequence[Path], spec: Spec) -> None:
        super().__init__(configs, folders, spec)
        assert isinstance(configs[0].data, CollectConfig)
        self.data = data = configs[0].data
        self.learning = self._open_lives(data.behaviour_steps, _BEHAVIOUR)
        self.recording = self._open_lives(data.size, _RECORDING)
        plan = max(data.behaviour_steps, 1)
        seats = [Seat(run, life, data.behaviour, ("behaviour",), plan) for run, life in enumerate(self.learning)]
        self.stint = Stint(seat_agent(seats, configs[0].device), self.learning, data.behaviour_steps)
        self.provenances: list[Provenance] = []
        self.written = 0  # Data sets that are whole.

    def _open_lives(self, steps: int, stream: int) -> list[Life]:
        alone = [config.model_copy(update={"mode": ModeConfig(name="proxy")}) for config in self.configs]
        lives = [Life(config, config.env, steps, stream) for config in alone]
        for life in lives:
            life.begin("final", {}, None)
        return lives

    def _go_on(self) -> Iterator[None]:
        yield from self._play()
        if not isinstance(self.stint.agent, Recorder):
            rng = RunRng([generator(config.seed, "recording") for config in self.configs])
            writers = [Writer(folder, self.spec) for folder in self.folders]
            self.stint = Stint(Recorder(self.stint.agent, self.data, rng, writers), self.recording, self.data.size)
            yield from self._play()
        self.provenances = self.provenances or self._close_books()
        while self.written < len(self.folders):
            yield from self._write(self.written)
            self.written += 1
        for life in self.learning + self.recording:
            life.world.close()

    def _play(self) -> Iterator[None]:
        while self.stint.steps_left:
            self.stint.play(self._deadline)
            steps = self.learning[0].steps + self.recording[0].steps
            self.progress = steps / (self.data.behaviour_steps + self.data.size)
            yield

    @property
    def _recorder(self) -> Recorder:
        assert isinstance(self.stint.agent, Recorder)
        return self.stint.agent

    def _close_books(self) -> list[Provenance]:
        self._recorder.hand_over()
        count = self.data.greedy_episodes
        seeds = [
            generator(config.seed, "greedy behaviour").integers(2**63, size=count).tolist() for config in self.configs
        ]
        run_seeds = [config.seed for config in self.configs]
        with metered(self.recording):
            played = evaluate(self.configs[0].env, None, seeds, self._recorder.policy(), run_seeds) if count else None
        return [self._provenance(run, played[run] if played else None) for run in range(len(self.configs))]

    def _provenance(self, run: int, greedy: Rollouts | None) -> Provenance:
        lives = {"training": self.learning[run], "recording": self.recording[run]}
        writer, world = self._recorder.writers[run], self.recording[run].world
        rewards, episodes = world.rewards(), world.episodes()
        writer.add("rewards", np.pad(rewards, (0, self.data.size - len(rewards))))
        errors = [life.world.error for life in lives.values() if life.world.error]
        if greedy and not np.isfinite(greedy.returns).all():
            errors.append("An episode of the greedy behaviour policy gave a non-finite value.")
        made = Provenance(self.folders[run].name, self.data.size, writer.count("ends"), 0.0, {})
        made.sources = (self.learning[run].world.sources() | world.sources()).recorded()
        if errors:
            made.error = f"While its data set was being made: {errors[0]}"
            return made
        made.parts = {name: {"steps": life.world.steps, "reward": life.world.reward} for name, life in lives.items()}
        made.diverged = bool(self._recorder.context.diverged[run])
        if greedy:
            made.parts["greedy episodes"] = {"steps": int(greedy.lengths.sum()), "reward": float(greedy.returns.sum())}
            made.greedy = None if made.diverged else scores_of(greedy.returns, greedy.lengths)
        whole = (episodes.ending != Ending.UNFINISHED) | (len(episodes.ending) == 1)
        made.recorded = scores_of(episodes.episode_return[whole], episodes.length[whole])
        made.largest_reward = float(np.abs(rewards).max())
        made.steps = int(sum(part["steps"] for part in made.parts.values()))
        made.reward = sum(part["reward"] for part in made.parts.values())
        made.cpu_seconds = sum(life.cpu_seconds for life in lives.values())
        return made

    def _write(self, run: int) -> Iterator[None]:
        provenance, folder = self.provenances[run], self.folders[run]
        dataset = self._recorder.writers[run].finish(provenance)
        if provenance.error:
            return
        stored = self.configs[run].stored()
        settings = {key: stored[key] for key in ("env", "data", "seed", "device")}
        metadata = {
            "algorithm_name": self.data.behaviour.name,
            minari_format.METADATA_KEY: {"provenance": vars(provenance), "settings": settings},
        }
        shutil.rmtree(folder / "data", ignore_errors=True)  # What an interrupted attempt left.
        yield from minari_format.write(dataset, folder, metadata)


class Importer(Maker):
    """Copies a Minari data set into flat files. If interrupted, it starts again."""

    def _go_on(self) -> Iterator[None]:
        data = self.configs[0].data
        assert isinstance(data, MinariConfig)
        reader = minari_format.Reader(data.id, self.spec, specimen(self.configs[0].env).spaces())
        writer, tally = Writer(self.folders[0], self.spec), Tally()
        returns, lengths, largest = array("d"), array("q"), 0.0
        for episode in tally.count(reader.episodes()):
            for column in ("frames", "actions", "rewards"):
                writer.add(column, getattr(episode, column))
            writer.end_episode(episode.terminated)
            returns.append(episode.rewards.sum(dtype=float))
            lengths.append(len(episode.rewards))
            largest, self.progress = max(largest, float(np.abs(episode.rewards).max())), len(returns) / reader.count
            yield
        if data.digest not in (None, tally.digest):
            raise ConfigError(f"data.id={data.id} has changed since this run was planned. Run the command again.")
        ours = reader.metadata.get(minari_format.METADATA_KEY, {}).get("provenance", {})
        known = {key: ours[key] for key in _KNOWN if key in ours} if ours.get("transitions") == tally.size else {}
        recorded = ours["recorded"] if known else scores_of(np.array(returns), np.array(lengths))
        writer.finish(Provenance(data.id, tally.size, len(returns), largest, recorded, **known))
