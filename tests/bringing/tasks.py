"""Environments with the habits of real ones. None knows of the harness. Episodes last 10 steps."""

import multiprocessing
import os
import random
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

BLANK = np.zeros(1, np.float32)


class Wage(gymnasium.Env):
    """Pays 1 a step, unless `pay` says otherwise."""

    observation_space, action_space = spaces.Box(-1, 1, (1,)), spaces.Discrete(2)
    age = 0

    def __init__(self, **settings):
        self.settings = settings

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.show(), {}

    def step(self, action):
        self.age += 1
        reward = self.pay(action)
        return self.show(), reward, False, False, {}

    def show(self):
        return BLANK

    def pay(self, action):
        return 1.0


# What they keep in the process


class OneClock(Wage):
    ticks = 0

    def reset(self, *, seed=None, options=None):
        OneClock.ticks = 0
        return BLANK, {}

    def step(self, action):
        OneClock.ticks += 1
        return BLANK, 1.0, OneClock.ticks >= 10, False, {}


class Scratchpad(Wage):
    """Counts an episode's steps in a file, as a wrapper around a program would. Pays 1, 2, ..., 10."""

    def reset(self, *, seed=None, options=None):
        Path("count.txt").write_text("0")
        return BLANK, {}

    def pay(self, action):
        count = int(Path("count.txt").read_text()) + 1
        Path("count.txt").write_text(str(count))
        return count


class Dice(Wage):
    def __init__(self, source):
        self.source, self.bias = source, np.random.rand()

    def pay(self, action):
        if self.source == "space":
            return self.bias + float(self.observation_space.sample()[0])
        return self.bias + {"numpy": np.random.rand, "python": random.random}[self.source]()


class Rover(Wage):
    def __init__(self, to):
        os.chdir(to)


class Handlers(Wage):
    """Pays if it finds the signals as Python leaves them, and then takes one over."""

    def __init__(self):
        self.untouched = all(signal.getsignal(each) == signal.SIG_DFL for each in (signal.SIGTERM, signal.SIGUSR2))
        signal.signal(signal.SIGTERM, signal.SIG_IGN)

    def pay(self, action):
        return float(self.untouched)


def _echo(pipe):
    while pipe.poll(60):
        pipe.send(pipe.recv())


class Client(Wage):
    """Its simulator is a child process, which it ends with TERM."""

    server = None

    def pay(self, action):
        if not self.server:
            self.pipe, other = multiprocessing.Pipe()
            self.server = multiprocessing.Process(target=_echo, args=(other,), daemon=True)
            self.server.start()
        self.pipe.send(1.0)
        return self.pipe.recv()

    def close(self):
        if self.server:
            self.server.terminate()
            self.server.join()


class Licensed(Wage):
    """Notes in `ledger` each licence that it takes and returns."""

    def __init__(self, ledger, fails_at=None):
        self.ledger, self.fails_at = ledger, fails_at
        self.note("+")

    def pay(self, action):
        return 1 / (self.age != self.fails_at)

    def close(self):
        self.note("-")

    def note(self, sign):
        with Path(self.ledger).open("a") as file:
            file.write(sign)


# Their settings and files


class Stall(Wage):
    """Pays the value of the expression `wage` over its other settings."""

    def pay(self, action):
        return float(eval(self.settings["wage"], {"inf": float("inf")}, self.settings))


class Hoarder(Wage):
    def __init__(self, stock):
        stock["coins"].append(1)
        self.coins = stock["coins"]

    def pay(self, action):
        return len(self.coins)


class Payroll(Wage):
    """While the folder `interrupts` exists, step 100 removes it and asks the process that it runs in to stop."""

    def __init__(self, table=False, interrupts=None):
        self.wage = np.loadtxt("rates/wage.csv").sum() if table else float(Path("wage.txt").read_text())
        self.interrupts = interrupts and Path(interrupts)

    def pay(self, action):
        if self.age == 100 and self.interrupts and self.interrupts.exists():
            self.interrupts.rmdir()
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(0.3)
        return float(self.wage)


class Busy(Payroll):
    """Also starts a program, and keeps a count of its lives."""

    def __init__(self):
        subprocess.run("echo 2 >> state.txt", shell=True, check=True)
        super().__init__()
        Path("lives.txt").write_text(Path("lives.txt").read_text() + "|")


class Archive(Wage):
    """Its wage is in a file that Python never opens, and it logs to another."""

    def __init__(self, kind):
        self.kind = kind

    def reset(self, *, seed=None, options=None):
        import h5py
        import pyarrow.parquet

        if self.kind == "db":
            self.wage = sqlite3.connect("rates/wage.db").execute("select wage from rates").fetchone()[0]
        elif self.kind == "h5":
            self.wage = h5py.File(Path("rates") / f"wage.{self.kind}")["wage"][()]
        else:
            self.wage = pyarrow.parquet.read_table(f"rates/wage.{self.kind}")["wage"][0].as_py()
        with closing(sqlite3.connect("visits.db")) as visits, visits:
            visits.execute("insert into visits values (1)")
        return BLANK, {}

    def pay(self, action):
        return self.wage


class Gated(Wage):
    def __init__(self, token, fails=False):
        self.token, self.fails = token, fails

    def pay(self, action):
        if self.fails:
            raise PermissionError(f"the server turned down {self.token}")
        return len(self.token)


# Their rewards


class Penalty(Wage):
    def __init__(self, size, at):
        self.size, self.at = size, at

    def pay(self, action):
        return self.size if self.age == self.at else 1.0


class Unrepeatable(Wage):
    """Costs 1 a step, and shows noise that no seed brings back."""

    def show(self):
        return np.random.default_rng().random(1, np.float32)

    def pay(self, action):
        return -1.0


# Their spaces


class Tap(Wage):
    """Best at 70% of its range."""

    def __init__(self, low, high):
        self.action_space, self.low, self.range = spaces.Box(low, high, (1,)), low, high - low

    def pay(self, action):
        assert self.action_space.contains(action)
        return -abs((float(action[0]) - self.low) / self.range - 0.7)


class Gear(Wage):
    action_space = spaces.Discrete(3, start=-1)

    def pay(self, action):
        return float(action == -1)


class Signpost(Wage):
    """Pays for naming the sign of `sign`. Its keys come in the order of `keys`; `picture` adds one of that shape."""

    def __init__(self, keys=("sign", "noise"), picture=None):
        parts = [(key, spaces.Box(-1, 1, (1,))) for key in keys]
        parts += [("picture", spaces.Box(0, 255, picture, np.uint8))] if picture else []
        self.observation_space = spaces.Dict(parts)

    def show(self):
        rng = self.np_random
        self.shown = {
            key: rng.uniform(part.low, part.high).astype(part.dtype) for key, part in self.observation_space.items()
        }
        return self.shown

    def pay(self, action):
        return float(action == (self.shown["sign"][0] > 0))


class Screen(Wage):
    def __init__(self, shape):
        self.observation_space = spaces.Box(0, 255, shape, np.uint8)

    def show(self):
        return np.zeros(self.observation_space.shape, np.uint8)


class Flash(Wage):
    """Shows a sign at the first step only, and pays at each step for naming it."""

    def reset(self, *, seed=None, options=None):
        gymnasium.Env.reset(self, seed=seed)
        self.sign = self.np_random.choice([-1, 1])
        return np.float32([self.sign]), {}

    def pay(self, action):
        return float(action == (self.sign > 0))


# Breaches of the contract


class Parts(Wage):
    def pay(self, action):
        return np.ones(self.settings["count"])


class Legacy(Wage):
    def step(self, action):
        return BLANK, 1.0, False, {}


class Antique(Legacy):
    def reset(self):
        return BLANK


class Briefed(Wage):
    observation_space = spaces.Dict(cell=spaces.Discrete(3), orders=gymnasium.Space())

    def show(self):
        return BLANK if self.settings.get("bare") else {"cell": 1, "orders": "go left"}


class Swapped(Wage):
    def step(self, action):
        return BLANK, 1.0, {"note": 1}, False, False


for task in [*filter(lambda each: isinstance(each, type) and issubclass(each, Wage), [*globals().values()])]:
    gymnasium.register(f"{task.__name__}-v0", task, max_episode_steps=None if task is OneClock else 10)
