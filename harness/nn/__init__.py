"""Packed layers and optimisers: R independent runs along a leading axis, with nothing shared between them."""

from harness.nn.context import Context
from harness.nn.network import Network
from harness.nn.optimizer import Optimizer
from harness.nn.parameter import Parameter

__all__ = ["Context", "Network", "Optimizer", "Parameter"]
