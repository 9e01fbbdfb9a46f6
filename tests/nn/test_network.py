import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from running import context
from torch import nn

from harness.nn import Network
from harness.nn.backend import Backend
from harness.nn.fast import FastBackend
from harness.nn.layout import Layout
from harness.nn.parameter import Parameter
from harness.spec import Spec

sizes = st.sampled_from([1, 2, 3, 7, 16, 17, 33, 64, 84, 300])


def assert_fast_matches_plain(layout, runs, samples):
    torch.manual_seed(0)
    initial = np.stack([layout.initial_weights(np.random.default_rng(run), "torch", 1) for run in range(runs)])
    weights = (torch.from_numpy(initial) + 0.02 * torch.randn(initial.shape)).requires_grad_()
    inputs = torch.randn(runs, samples, layout.inputs, requires_grad=not layout.layers[0].kernel)
    leaves = [weights, inputs] if inputs.requires_grad else [weights]  # Pixels take no gradient.
    seed = torch.randn(runs, samples, layout.outputs)
    fast = FastBackend().forward(layout, weights, inputs)
    plain = Backend().forward(layout, weights.double(), inputs.double())
    found = [
        fast,
        FastBackend().infer(layout, Parameter(weights), inputs),
        *torch.autograd.grad(fast, leaves, seed),
    ]
    expected = [plain, plain, *torch.autograd.grad(plain, leaves, seed.double())]
    for one, other in zip(found, expected, strict=True):
        assert (one - other).abs().max() <= 2e-4 * max(other.abs().max(), 1)


@given(sizes, st.lists(sizes, max_size=3), sizes, sizes, st.sampled_from(["relu", "tanh", "silu"]), st.booleans())
def test_dense_kernels_match_torch_in_values_and_gradients(inputs, hidden, outputs, samples, activation, norm):
    norm = norm and min(hidden, default=7) >= 7  # A norm over two or three numbers is too ill-conditioned to compare.
    assert_fast_matches_plain(Layout((inputs,), (), hidden, outputs, activation, norm), 2, samples)


@pytest.mark.parametrize("samples", [3, 65, 300])
def test_products_that_skip_zeros_match_torch_in_values_and_gradients(samples):
    # Whole blocks of columns with and without a remainder, and more rows and depths than one block holds.
    assert_fast_matches_plain(Layout((130,), (), [256, 131, 300], 128, "relu", False), 2, samples)
    assert_fast_matches_plain(Layout((7, 7, 2), [(16, 3, 1), (20, 3, 1)], [128], 2, "relu", False), 2, samples)


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("conv", [[(16, 3, 1)], [(8, 4, 2), (20, 3, 2)], [(2, 1, 1), (1, 2, 3)]])
def test_convolution_kernels_match_torch_in_values_and_gradients(conv, planar):
    layout = Layout((12, 13, 3), conv, [9], 2, "tanh", conv[0][0] > 2, planar)
    assert_fast_matches_plain(layout, 2, 5)


@pytest.mark.slow
def test_kernels_compiled_for_narrower_vectors_match_too(tmp_path):
    narrow = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "-avx512f", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "match_torch"]
    result = subprocess.run(command, env=os.environ | narrow, capture_output=True, text=True)
    assert "10 passed" in result.stdout, result.stdout


@pytest.mark.parametrize("stacked", [False, True])
def test_a_convolution_is_torchs_own(stacked):
    spec = Spec((3, 6, 7) if stacked else (6, 7, 3), "uint8", 2, obs_scale=0.5, frame_stack=3 if stacked else 1)
    network = Network(context(spec=spec, conv=[[5, 3, 2]], hidden_sizes=[]), 2)
    images = torch.randint(9, (1, 4, *spec.obs_shape), dtype=torch.uint8, generator=torch.manual_seed(0))
    (filters, bias), (head, head_bias) = (layer.split(network.weights.tensor) for layer in network.layout.layers)
    planes = (images[0] if stacked else images[0].movedim(3, 1)) * 0.5
    features = nn.functional.conv2d(planes, filters.view(3, 3, 3, 5).permute(3, 2, 0, 1), bias.flatten(), stride=2)
    torch.testing.assert_close(network(images), features.relu().movedim(1, 3).flatten(1) @ head + head_bias)


def test_orthogonal_weights_have_the_stated_gains():
    network = Network(context(init="orthogonal", hidden_sizes=[8]), 3, output_gain=0.1)
    (first,), (last,) = (layer.split(network.weights.array)[0] for layer in network.layout.layers)
    np.testing.assert_allclose(first @ first.T, 2 * np.eye(4), atol=1e-5)
    np.testing.assert_allclose(last.T @ last, 0.01 * np.eye(3), atol=1e-6)


@pytest.mark.parametrize("plain", [False, True])
def test_the_target_moves_by_tau_at_every_period(plain):
    network = Network(context(plain=plain, target_period_updates=2, tau=0.25), 1, target=True)
    network.weights.array[:], network.target_weights.array[:] = 16, 0
    seen = []
    for _ in range(4):
        network.update_target()
        seen.append(network.target_weights.array.max())
    assert seen == [0, 4, 4, 7]


def test_inputs_of_the_wrong_shape_never_reach_a_kernel():
    with pytest.raises(ValueError, match=r"\[2, B, 4\], not \[2, 1, 5\]"):
        Network(context(runs=2), 1)(torch.zeros(2, 1, 5))
