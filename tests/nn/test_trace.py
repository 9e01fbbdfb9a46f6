"""A recorded update must compute what torch does, or else stand aside."""

import pickle
import random
from typing import NamedTuple

import cloudpickle
import numpy as np
import pytest
import torch
from running import context
from torch.nn import functional

from harness.nn.trace.compiled import CompiledUpdate


class Batch(NamedTuple):
    x: torch.Tensor
    y: torch.Tensor
    index: torch.Tensor


def batch(seed=0, samples=5):
    rng = torch.manual_seed(seed)
    x, y = torch.randn(2, 3, samples, 19, generator=rng)
    return Batch(x, y, torch.randint(19, (3, samples, 2), generator=rng))


class Function:
    """Reports the value of `function`, and its gradient."""

    def __init__(self, function):
        self.function = function

    def update(self, batch):
        x = (batch.x * 1).requires_grad_()
        value = self.function(x, batch.y, batch.index)
        grads = torch.autograd.grad(value * value, x, torch.ones_like(value)) if value.requires_grad else [x]
        return {"value": value, "grad": grads[0]}


def assigned(x, y, _):
    result = y.clone()
    result[:, 1:, ::2] = x[:, :-1, ::2]
    result[:, :, 1:] += result[:, :, :-1].detach().clone()
    return result.mul_(2)


FUNCTIONS = {
    "arithmetic": lambda x, y, _: (2 - x) * y / (3 + x.abs()) + torch.add(-x, y, alpha=0.5) + 1 / (y * y + 1),
    "powers": lambda x, y, _: x**2 + x**3 + (x.square() + 1) ** 0.5 + (x.square() + 1).rsqrt(),
    "curves": lambda x, y, _: (
        x.exp() + (x.abs() + 0.1).log() + x.tanh() + x.sigmoid() + functional.softplus(x) + x.relu()
    ),
    "rounding": lambda x, y, _: (3 * y).floor() + (3 * y).ceil() + (3 * y).long() + y.sign() + y.bool(),
    "comparisons": lambda x, y, _: (
        torch.where((x > y) & ~(x >= 1) | (y < -1), x, 2 * x) + (x != y) + ((x <= 0) + (y == y))
    ),
    "bounds": lambda x, y, _: (
        x.clamp(-0.5, 0.7) + x.clamp(min=y) + torch.minimum(x, y) + torch.maximum(x, y) + x.clamp(y - 1, y)
    ),
    "masks": lambda x, y, _: x.masked_fill(y > 0, 3) + y.log().nan_to_num() + y.log().isnan(),
    "mixes": lambda x, y, _: torch.lerp(x, y, 0.3) + torch.addcmul(y, x, x, value=2),
    "sums": lambda x, y, _: x.sum(1, keepdim=True) + x.mean(2, keepdim=True) + x.mean((1, 2), keepdim=True),
    "spreads": lambda x, y, _: x.std(2) + x.var(2, correction=0) + torch.linalg.vector_norm(x, dim=2),
    "extremes": lambda x, y, _: x.amax(2) + x.amin(-1) + x.max(2).values + x[..., :3].min(2).values + x.amax(1)[:, 4:5],
    "positions": lambda x, y, _: x.argmax(2) + 20 * x.argmin(2) + x.argmax(1)[:, 4:5],
    "softmax": lambda x, y, _: x.softmax(2) + x.log_softmax(1) + x.logsumexp(2, keepdim=True),
    "losses": lambda x, y, _: functional.huber_loss(x, y, "none", 0.5) + functional.mse_loss(x, y, reduction="none"),
    "gather": lambda x, y, index: x.gather(2, index),
    "scatter": lambda x, y, index: y.scatter_add(2, index, x[..., :2]),
    "rows": lambda x, y, _: x.index_select(1, torch.arange(1, 5, 2)),
    "joins": lambda x, y, _: torch.stack([torch.cat([x, y], 2), torch.cat(x.chunk(2, 2)[::-1] * 2, 2)], 1),
    "views": lambda x, y, _: x.transpose(1, 2).reshape(len(x), -1)[:, 3:95:7] + x[:, 2, 1:15],
    "assignment": assigned,
}


@pytest.mark.parametrize("samples", [5, 130])  # Within one strip, and over several.
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_recording_matches_torch_on_batches_it_was_not_recorded_on(name, samples):
    learner = Function(FUNCTIONS[name])
    update = CompiledUpdate(learner, context(runs=3))
    for each in (batch(0, samples), batch(1, samples)):
        found, expected = update(each), learner.update(each)
        torch.testing.assert_close(found, expected, check_dtype=False, atol=1e-4, rtol=1e-4)
    assert update.obstacle is None


def test_a_batch_of_another_size_gets_a_recording_of_its_own():
    update = CompiledUpdate(Function(lambda x, y, _: x + y), context(runs=3))
    for each in (batch(samples=5), batch(samples=2), batch(samples=5)):
        torch.testing.assert_close(update(each)["value"], each.x + each.y)
    assert update.obstacle is None


def test_exp_and_tanh_hold_over_their_whole_range():
    x = torch.linspace(-100, 70, 3 * 5 * 19).view(3, 5, 19)
    for function in (torch.exp, torch.tanh):
        found = CompiledUpdate(Function(lambda x, y, _, f=function: f(y)), context(runs=3))(batch()._replace(y=x))
        torch.testing.assert_close(found["value"], function(x), rtol=1e-5, atol=1e-30)


class Stateful:
    def __init__(self, shared, step):
        self.context, self.step = shared, step
        self.count, self.history, self.total = 0, [], torch.zeros(3, 1)

    def update(self, batch):
        return {"value": torch.ones_like(self.total) * self.step(self, batch)}


def counts(self, _):
    self.count += 1
    return self.count


def appends(self, _):
    self.history.append(None)
    return len(self.history)


def rebinds(self, _):
    self.total = self.total + 1
    return self.total


def accumulates(self, _):
    return self.total.add_(1)


@pytest.mark.parametrize(
    ("step", "recorded"),
    [
        (counts, False),
        (appends, False),
        (rebinds, False),
        (accumulates, True),
        (lambda self, _: self.context.steps, False),
        (lambda self, _: self.context.progress * 1000, False),
        (lambda self, _: self.context.updates, False),
        (lambda self, batch: batch.x[0, 0, 0].item(), False),
        (lambda self, batch: float(batch.x.numpy()[0, 0, 0]), False),
        (lambda self, batch: batch.x.tolist()[0][0][0], False),
        (lambda self, batch: batch.x.cumsum(2)[:, 0, :1], False),
        (lambda self, _: 2 if self.context.every(2) else 3 if self.context.every(3) else 1, True),
        (lambda self, _: self.context.config.gamma, True),
    ],
)
def test_an_update_that_changes_over_time_is_followed_either_way(step, recorded):
    shared, seen = context(runs=3), []
    update = CompiledUpdate(Stateful(shared, step), shared)
    for time in (1, 2, 3):
        shared.steps = shared.updates = time
        shared.config.gamma.fill_(time)
        seen.append(update(batch()._replace(x=torch.full((3, 5, 19), float(time))))["value"][0].item())
    assert seen == [1, 2, 3]
    assert (update.obstacle is None) == recorded


@pytest.mark.parametrize(
    "draw", [random.random, np.random.rand, np.random.default_rng(0).random, lambda: torch.rand(1)]
)
def test_a_draw_from_a_global_generator_is_never_frozen(draw):
    shared = context(runs=3)
    update = CompiledUpdate(Stateful(shared, lambda *_: draw()), shared)
    assert len({update(each)["value"][0].item() for each in [batch()] * 3}) == 3


@pytest.mark.parametrize("pickled", [False, True])
def test_an_attribute_changed_between_updates_ends_the_recording(pickled):
    shared = context(runs=3)
    update = CompiledUpdate(Stateful(shared, lambda self, _: self.count), shared)
    assert update(batch())["value"][0] == 0
    assert update.obstacle is None
    update.learner.count = 7
    update = pickle.loads(cloudpickle.dumps(update)) if pickled else update
    assert update(batch())["value"][0] == 7
    assert update.obstacle


SCHEDULE = {"scale": 1}


class Scaled:
    scale = 1

    def __init__(self, where):
        self.where = where

    def update(self, batch):
        return {"value": torch.ones_like(batch.x) * (self.scale if self.where == "class" else SCHEDULE["scale"])}


@pytest.mark.parametrize("where", ["class", "module"])
def test_so_does_one_of_its_class_or_its_module(where, monkeypatch):
    update = CompiledUpdate(Scaled(where), context(runs=3))
    assert (update(batch())["value"].mean(), update.obstacle) == (1, None)
    monkeypatch.setattr(Scaled, "scale", 7) if where == "class" else monkeypatch.setitem(SCHEDULE, "scale", 7)
    assert update(batch())["value"].mean() == 7


def test_noise_in_a_recording_is_each_runs_own_stream():
    shared, twin = context(runs=3), context(runs=3)
    update = CompiledUpdate(Stateful(shared, lambda self, _: self.context.normal(1) + self.context.uniform(1)), shared)
    for _ in range(3):
        torch.testing.assert_close(update(batch())["value"], twin.normal(1) + twin.uniform(1))
    assert update.obstacle is None
