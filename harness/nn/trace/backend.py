"""The primitives of `harness.nn`, each recorded as one instruction."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from harness.nn import descent
from harness.nn.backend import Backend
from harness.nn.context import Context
from harness.nn.layout import Layout
from harness.nn.parameter import Parameter
from harness.nn.trace import machine
from harness.nn.trace.tracer import Tracer
from harness.spec import Array


class TraceBackend(Backend):
    def __init__(self, tracer: Tracer, updates: int) -> None:
        self.tracer, self.updates = tracer, updates
        self.tables: list[Array] = []
        self.draws: list[tuple[int, str, tuple[int, ...]]] = []  # The outside buffer, method and shape of each.
        self.periods: set[int] = set()  # That the update asked about.

    def forward(self, layout: Layout, weights: Tensor, inputs: Tensor) -> Tensor:
        layout.check(weights.shape, inputs.shape)
        return _Network.apply(inputs.float().contiguous(), weights.contiguous(), layout, self)

    def follow(self, context: Context, target: Parameter, source: Parameter, calls: Parameter) -> None:
        operands = [target.tensor, source.tensor, context.config.tau, self.tracer.raw(calls.tensor)]
        self.tracer.emit(machine.FOLLOW, operands, target.tensor.numel(), context.config.target_period_updates)

    def squares(self, grad: Tensor) -> Tensor:
        result = torch.empty(1, 1)
        self.tracer.emit(machine.SQUARES, [result, grad.contiguous()], grad.numel())
        return result

    def rule(self, context: Context, lr: str, updates: Parameter) -> Tensor:
        config, result = context.config, torch.empty(1, descent.RULE_SIZE)
        settings = getattr(config, lr), config.beta1, config.beta2, config.optimizer_eps, config.weight_decay
        operands = [result, *settings, self.tracer.raw(updates.tensor)]
        self.tracer.emit(machine.RULE, operands, descent.METHODS[config.optimizer], config.anneal_lr)
        return result

    def step(self, context: Context, state: Sequence[Parameter], grad: Tensor, factor: Tensor, rule: Tensor) -> None:
        operands = [*(part.tensor for part in state), grad.contiguous(), factor, rule]
        self.tracer.emit(machine.STEP, operands, grad.numel())

    def random(self, context: Context, method: str, shape: tuple[int, ...]) -> Tensor:
        self.draws.append((len(self.tracer.outside), method, shape))
        self.tracer.declare(draw := torch.empty(1, *shape))
        return draw

    def every(self, context: Context, period: int) -> bool:
        self.periods.add(period)
        return self.updates % period == 0

    def describe(self, layout: Layout, samples: int) -> tuple[int, ...]:
        """A network's first sizes in an instruction."""
        table, offsets = layout.tables(samples)
        self.tables += [table, offsets]
        return table.ctypes.data, len(table), offsets.ctypes.data, offsets.shape[2], samples


class _Network(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weights: Tensor, layout: Layout, backend: TraceBackend) -> Tensor:
        samples = inputs.shape[1]
        outputs, saved = torch.empty(1, samples, layout.outputs), torch.empty(samples * layout.saved_size + 1)
        ctx.kept = layout, backend, weights.detach(), inputs.detach(), saved
        backend.tracer.emit(machine.FORWARD, [outputs, weights, inputs, saved], *backend.describe(layout, samples))
        return outputs

    @staticmethod
    def backward(ctx: Any, output_grad: Tensor) -> tuple[Tensor | None, Tensor | None, None, None]:
        layout, backend, weights, inputs, saved = ctx.kept
        wants_inputs, wants_weights, _, _ = ctx.needs_input_grad
        samples = inputs.shape[1]
        dx, dw = torch.empty(inputs.shape if wants_inputs else 1), torch.empty(weights.shape if wants_weights else 1)
        room = samples * layout.widest
        operands = [dw, weights, inputs, saved, output_grad.contiguous(), dx, torch.empty(3 * room)]
        backend.tracer.emit(
            machine.BACKWARD, operands, *backend.describe(layout, samples), wants_weights, wants_inputs, room
        )
        return dx if wants_inputs else None, dw if wants_weights else None, None, None
