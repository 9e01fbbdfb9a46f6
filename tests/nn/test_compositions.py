"""Random programs of the operations that can be recorded, against torch, on ordinary and on extreme values."""

import math
from typing import NamedTuple

import numpy as np
import pytest
import torch
from running import context
from torch.nn import functional

from harness.nn.trace.compiled import CompiledUpdate

SHAPE = (3, 4, 19)
FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, 1e-30, 1e-8, -1e-4, 19.0, 21.0, 80.5, 88.5, 89.0, -90.0, -110.0, 1e4, 2.0**24 + 2]
FLOATS += [1e18, -1e18, 3e38, -3e38, math.inf, -math.inf, math.nan]
INTEGERS = [0, 1, -1, 7, 2**24 + 1, -(2**24) - 3, 2**31, 2**53 + 1, -(2**60)]

# Each takes two float tensors and two integer ones. Torch gives the same as the machine up to rounding,
ROUNDED = {
    "exp": lambda x, y, i, j: x.exp(),
    "log": lambda x, y, i, j: x.log(),
    "log1p": lambda x, y, i, j: x.log1p(),
    "tanh": lambda x, y, i, j: x.tanh(),
    "sigmoid": lambda x, y, i, j: x.sigmoid(),
    "softplus": lambda x, y, i, j: functional.softplus(x),
    "sqrt": lambda x, y, i, j: x.sqrt(),
    "rsqrt": lambda x, y, i, j: x.rsqrt(),
    "cube": lambda x, y, i, j: x**3,
    "divide": lambda x, y, i, j: x / y,
    "huber": lambda x, y, i, j: functional.huber_loss(x, y, "none"),
    "mse": lambda x, y, i, j: functional.mse_loss(x, y, reduction="none"),
    "softmax": lambda x, y, i, j: x.softmax(2),
    "sum": lambda x, y, i, j: x.abs().sum(1, keepdim=True).expand_as(x),
    "ratio": lambda x, y, i, j: i / j,
}
# or the same bit for bit.
EXACT = {
    "add": lambda x, y, i, j: x + y,
    "subtract": lambda x, y, i, j: x - y,
    "multiply": lambda x, y, i, j: x * y,
    "negate": lambda x, y, i, j: -x,
    "abs": lambda x, y, i, j: x.abs(),
    "sign": lambda x, y, i, j: x.sign(),
    "floor": lambda x, y, i, j: x.floor(),
    "ceil": lambda x, y, i, j: x.ceil(),
    "relu": lambda x, y, i, j: x.relu(),
    "clamp": lambda x, y, i, j: x.clamp(-2, 1e6),
    "minimum": lambda x, y, i, j: torch.minimum(x, y),
    "maximum": lambda x, y, i, j: torch.maximum(x, y),
    "where": lambda x, y, i, j: torch.where((x >= y) | (i < j), x, y),
    "mask": lambda x, y, i, j: x.masked_fill(y.isnan() | (i == j), -math.inf),
    "nan_to_num": lambda x, y, i, j: x.nan_to_num(),
    "amax": lambda x, y, i, j: x.amax(2, keepdim=True).expand_as(x),
    "amin": lambda x, y, i, j: x.amin(1, keepdim=True).expand_as(x),
    "gather": lambda x, y, i, j: x.gather(2, i.clamp(0, 18)),
    "roll": lambda x, y, i, j: torch.cat([x[..., 5:], y[..., :5]], 2),
    "float": lambda x, y, i, j: i.float(),
    "argmax": lambda x, y, i, j: x.argmax(2, keepdim=True).expand_as(x),
    "argmin": lambda x, y, i, j: i.argmin(1, keepdim=True).expand_as(x),
    "long": lambda x, y, i, j: x.nan_to_num().clamp(-1e18, 1e18).long(),
    "count": lambda x, y, i, j: (x != y).sum(2, keepdim=True) + i,
    "integer sum": lambda x, y, i, j: i.sum(1, keepdim=True) - j,
    "integer product": lambda x, y, i, j: i * j + 2**40 + 1,
    "integer maximum": lambda x, y, i, j: torch.maximum(i.abs(), j),
    "integer gather": lambda x, y, i, j: i.gather(1, j.clamp(0, 3)),
}
SMOOTH = ["tanh", "sigmoid", "softplus", "huber", "softmax", "add", "subtract", "multiply", "negate", "roll", "gather"]
OPERATIONS = ROUNDED | EXACT


class Batch(NamedTuple):
    x: torch.Tensor
    y: torch.Tensor
    i: torch.Tensor
    j: torch.Tensor


def batch(rng, extreme):
    """The share `extreme` of the entries come from the lists above."""
    floats = np.where(rng.random((2, *SHAPE)) < extreme, rng.choice(FLOATS, (2, *SHAPE)), rng.normal(size=(2, *SHAPE)))
    integers = np.where(
        rng.random((2, *SHAPE)) < extreme, rng.choice(INTEGERS, (2, *SHAPE)), rng.integers(19, size=SHAPE)
    )
    return Batch(*torch.tensor(floats, dtype=torch.float32), *torch.tensor(integers))


class Program:
    """Each step applies an operation to values that came before it."""

    def __init__(self, rng, names, reports):
        self.steps = [(str(rng.choice(names)), *rng.integers(1, 4, 4).tolist()) for _ in range(10)]
        self.reports = reports

    def apply(self, step, values):
        name, *ages = self.steps[step]
        pools = (
            [each for each in values if each.is_floating_point() == wanted] for wanted in (True, True, False, False)
        )
        return OPERATIONS[name](*(pool[-min(age, len(pool))] for pool, age in zip(pools, ages, strict=True)))

    def update(self, batch):
        values = [(batch.x * 1).requires_grad_(self.reports == "gradient"), *batch[1:]]
        for step in range(len(self.steps)):
            values.append(self.apply(step, values))
        if self.reports == "gradient":
            return {"gradient": torch.autograd.grad(sum(values[4:], values[0]), values[0], batch.y)[0]}
        return {str(step): value for step, value in enumerate(values[4:]) if self.reports == "all" or step == 9}


def recorded(program, *batches):
    update = CompiledUpdate(program, context(runs=3))
    for each in batches:
        yield each, update(each)
    assert update.obstacle is None


@pytest.mark.parametrize("seed", range(60))
def test_each_step_gives_what_torch_makes_of_the_same_inputs(seed):
    rng = np.random.default_rng(seed)
    program, batches = Program(rng, [*OPERATIONS], "all"), [batch(rng, share) for share in (0, 0.03, 0.6)]
    ends = []
    for inputs, found in recorded(program, *batches):
        for step, (name, *_) in enumerate(program.steps):
            expected = program.apply(step, [*inputs, *found.values()][: 4 + step])
            rtol, atol = (0, 0) if name in EXACT else (2e-5, 1e-37)
            torch.testing.assert_close(
                found[str(step)],
                expected,
                rtol=rtol,
                atol=atol,
                equal_nan=True,
                msg=lambda text, n=name: f"{n}: {text}",
            )
        ends.append(found["9"].clone())

    program.reports = "last"  # Its steps may now share memory.
    for (_, found), end in zip(recorded(program, *batches), ends, strict=True):
        torch.testing.assert_close(found["9"], end, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("seed", range(20))
def test_so_does_the_gradient_of_the_whole(seed):
    rng = np.random.default_rng(seed)
    program = Program(rng, SMOOTH, "gradient")
    for inputs, found in recorded(program, batch(rng, 0), batch(rng, 0)):
        torch.testing.assert_close(found, program.update(inputs), rtol=1e-3, atol=1e-4)


class Lookup:
    def __init__(self, function):
        self.function = function

    def update(self, batch):
        return {"value": self.function(batch.x, batch.i)}


@pytest.mark.parametrize("index", [19, -1, 2**32])
@pytest.mark.parametrize("function", [lambda x, i: x.gather(2, i), lambda x, i: x.scatter_add(2, i, x)])
def test_an_index_out_of_range_raises_as_in_torch(function, index):
    good, learner = batch(np.random.default_rng(0), 0), Lookup(function)
    bad = good._replace(i=good.i.clone())
    bad.i[2, 3, 7] = index
    with pytest.raises(RuntimeError, match=f"index {index} is out of bounds"):
        learner.update(bad)
    with pytest.raises(IndexError, match=f"index {index} is out of bounds"):
        list(recorded(learner, good, bad))
