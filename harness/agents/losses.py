"""Losses, as functions from tensors to one value for each sample. Each detaches its own target.

Unless a docstring says otherwise, every tensor has the same shape [...].
"""

import torch
from torch import Tensor
from torch.nn import functional


def select(values: Tensor, action: Tensor) -> Tensor:
    """What `values` [R, B, A] or [R, B, A, K] holds for `action` [R, B]."""
    if values.ndim == 3:
        return values.gather(2, action.unsqueeze(2)).squeeze(2)
    runs, batch, actions, size = values.shape
    rows = torch.arange(0, runs * batch * actions, actions, device=action.device) + action.flatten()
    return values.reshape(-1, size).index_select(0, rows).view(runs, batch, size)


def td_loss(value: Tensor, target: Tensor, *, huber: bool) -> Tensor:
    """The Huber loss with threshold 1, or the squared error."""
    if value.shape != target.shape:  # [B] against [B, 1] would broadcast.
        raise ValueError(f"Values {list(value.shape)} and targets {list(target.shape)} differ in shape.")
    target = target.detach() if target.requires_grad else target
    return (functional.huber_loss if huber else functional.mse_loss)(value, target, reduction="none")


def soft_value(q: Tensor, temperature: Tensor | float) -> Tensor:
    """T·log Σ exp(Q/T) over the last axis of `q` [..., A] (Haarnoja et al., 2017); `temperature` broadcasts with it."""
    return (temperature * torch.logsumexp(q / temperature, dim=-1, keepdim=True)).squeeze(-1)


def project(probs: Tensor, positions: Tensor) -> Tensor:
    """Share each of `probs` [..., K] between the two atoms around its position, which counts in atoms from 0."""
    last = probs.shape[-1] - 1
    positions = positions.nan_to_num().clamp(0, last)
    lower = positions.floor().clamp(max=last - 1)  # So that mass on the last atom, too, has an atom above.
    index, above = lower.long(), (positions - lower) * probs
    return torch.zeros_like(probs).scatter_add(-1, index, probs - above).scatter_add(-1, index + 1, above)


def categorical_loss(logits: Tensor, atoms: Tensor, reward: Tensor, discount: Tensor, next_probs: Tensor) -> Tensor:
    """Cross-entropy to the projected Bellman target (Bellemare et al., 2017).

    `logits` and `next_probs` are [..., K], and the evenly spaced `atoms` broadcast with them.
    """
    lowest = atoms[..., :1]
    spacing = (atoms[..., -1:] - lowest) / (atoms.shape[-1] - 1)
    positions = discount.unsqueeze(-1) * (atoms / spacing) + (reward.unsqueeze(-1) - lowest) / spacing
    return -(project(next_probs.detach(), positions) * logits.log_softmax(-1)).sum(-1)


def quantile_loss(quantiles: Tensor, targets: Tensor) -> Tensor:
    """Quantile Huber loss (Dabney et al., 2018): the mean over `targets` [..., J], summed over `quantiles`."""
    count = quantiles.shape[-1]
    levels = (torch.arange(count, device=quantiles.device) + 0.5) / count
    with torch.no_grad():  # Autograd over all K·J pairs would take several times as long as this closed form.
        error = targets.unsqueeze(-1) - quantiles.unsqueeze(-2)
        clipped = error.clamp(-1, 1)
        pull = 0.5 * clipped + (levels - 0.5) * clipped.abs()  # |level - 1[error < 0]| times Huber's slope.
        loss = ((error - 0.5 * clipped) * pull).flatten(-2).sum(-1) / targets.shape[-1]
        slope = -pull.mean(-2)
    return loss + (slope * (quantiles - quantiles.detach())).sum(-1)


def clipped_policy_loss(ratio: Tensor, advantage: Tensor, clip: Tensor | float | None) -> Tensor:
    """Minus PPO's surrogate objective (Schulman et al., 2017). `ratio` is the new probability over the old."""
    if clip is None:
        return -advantage * ratio
    with torch.no_grad():
        clipped = advantage * ratio.clamp(1 - clip, 1 + clip)  # type: ignore[arg-type]
    plain = advantage * ratio
    return -torch.where(plain <= clipped, plain, clipped)


def clipped_value_loss(value: Tensor, old_value: Tensor, target: Tensor, clip: Tensor | float | None) -> Tensor:
    """The squared error, or the error of a value kept within `clip` of the old one where that is larger."""
    loss = td_loss(value, target, huber=False)
    if clip is None:
        return loss
    with torch.no_grad():
        clipped = td_loss(value.clamp(old_value - clip, old_value + clip), target, huber=False)
    return torch.where(loss >= clipped, loss, clipped)
