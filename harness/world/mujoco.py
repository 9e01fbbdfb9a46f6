"""Gymnasium's MuJoCo tasks. Pickling one gives a fresh task, so the state is taken from the simulator."""

import warnings
from typing import Any

import gymnasium
import mujoco
import numpy as np

from harness.config.env import EnvConfig
from harness.errors import ConfigError
from harness.spec import Array
from harness.world.simulator import Simulator

_ENDLESS = ("HalfCheetahEnv", "HumanoidStandupEnv", "PusherEnv", "ReacherEnv", "SwimmerEnv")
_INPUTS = mujoco.mjtState.mjSTATE_INTEGRATION
# Tasks read these between steps. They lag the positions by one integration, so they cannot be recomputed.
_DERIVED = ("xpos", "xipos", "site_xpos", "cinert", "cvel", "cfrc_ext", "qfrc_actuator", "qfrc_constraint")


def _warn(message: str) -> None:
    warnings.warn(f"MuJoCo: {message}", DeprecationWarning if "deprecated" in message else RuntimeWarning, stacklevel=1)


mujoco.set_mju_user_warning(_warn)  # By default it writes MUJOCO_LOG.TXT to the working folder.


class MujocoSimulator(Simulator):
    packages = ("mujoco",)

    def __init__(self, config: EnvConfig, env: gymnasium.Env, time_limit: int | None) -> None:
        super().__init__(config, env, time_limit)
        self.state_size = self.env.model.nq + self.env.model.nv

    def natural_length(self) -> float | None:
        return np.inf if type(self.env).__name__ in _ENDLESS else None

    def start_from(self, state: Array) -> Array:
        self.env.set_state(*np.split(state, [self.env.model.nq]))
        return self.witness()

    def witness(self) -> Array:
        return self.observations.convert(self.env._get_obs())

    def save(self) -> Any:
        model, data = self.env.model, self.env.data
        mujoco.mj_getState(model, data, inputs := np.empty(mujoco.mj_stateSize(model, _INPUTS)), _INPUTS)
        return inputs, [getattr(data, name).copy() for name in _DERIVED], self.env.np_random.bit_generator.state

    def load(self, state: Any) -> None:
        inputs, derived, self.env.np_random.bit_generator.state = state
        mujoco.mj_setState(self.env.model, self.env.data, inputs, _INPUTS)
        for name, values in zip(_DERIVED, derived, strict=True):
            getattr(self.env.data, name)[:] = values

    def render(self) -> Array:
        try:
            return self.env.render()
        except mujoco.FatalError as error:
            raise ConfigError(
                "MuJoCo found no OpenGL to draw with. Without a display, set MUJOCO_GL=egl (on a GPU) "
                "or MUJOCO_GL=osmesa (with libosmesa installed)."
            ) from error

    def facts(self) -> dict[str, Any]:
        return {"stochasticity": "The start state is random, and the dynamics are deterministic."}
