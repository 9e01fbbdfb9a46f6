"""Compiled dynamics of Gymnasium's classic-control tasks and of OUSpread, at their registered settings.

A task's function moves `state` on, writes `obs`, and gives the reward and whether the episode terminated.
"""

from math import cos, isfinite, pi, sin

import numpy as np

from harness.jit import kernel
from harness.spec import Array
from harness.world import ou
from harness.world.classic import ACROBOT, CARTPOLE, LENGTH, MOUNTAIN_CAR, PENDULUM, RETURN, STATE
from harness.world.simulator import FAULT, TERMINATED, TRUNCATED

_ou = kernel(ou.advance)


@kernel
def _cartpole(state: Array, action: float, obs: Array) -> tuple[float, bool]:
    position, speed, angle, spin = state[0], state[1], state[2], state[3]
    sine, cosine, mass, moment = sin(angle), cos(angle), 0.1 + 1.0, 0.1 * 0.5
    push = ((10.0 if action == 1 else -10.0) + moment * (spin * spin) * sine) / mass
    angular = (9.8 * sine - cosine * push) / (0.5 * (4.0 / 3.0 - 0.1 * (cosine * cosine) / mass))
    state[0] = obs[0] = position + 0.02 * speed
    state[1] = obs[1] = speed + 0.02 * (push - moment * angular * cosine / mass)
    state[2] = obs[2] = angle + 0.02 * spin
    state[3] = obs[3] = spin + 0.02 * angular
    return 1.0, abs(state[0]) > 2.4 or abs(state[2]) > 12 * 2 * pi / 360


@kernel
def _mountain_car(state: Array, action: float, obs: Array) -> tuple[float, bool]:
    speed = min(max(state[1] + ((action - 1) * 0.001 - 0.0025 * cos(3 * state[0])), -0.07), 0.07)
    position = min(max(state[0] + speed, -1.2), 0.6)
    state[0] = obs[0] = position
    state[1] = obs[1] = max(speed, 0.0) if position == -1.2 else speed
    return -1.0, position >= 0.5 and speed >= 0


@kernel
def _pendulum(state: Array, action: float, obs: Array) -> tuple[float, bool]:
    torque = np.float32(min(max(action, -2.0), 2.0))  # Gymnasium rounds the torque's terms to float32.
    from_top = (state[0] + pi) % (2 * pi) - pi
    cost = from_top**2 + 0.1 * state[1] ** 2 + np.float32(0.001) * (torque * torque)
    state[1] = min(max(state[1] + (15.0 * sin(state[0]) + np.float32(3) * torque) * 0.05, -8.0), 8.0)
    state[0] += state[1] * 0.05
    obs[0], obs[1], obs[2] = cos(state[0]), sin(state[0]), state[1]
    return -cost, False


@kernel
def _acrobot_accelerations(
    upper: float, lower: float, spin1: float, spin2: float, torque: float
) -> tuple[float, float]:
    """The equations of Sutton and Barto's book, for links of unit mass, length and inertia."""
    sine, cosine = sin(lower), cos(lower)
    inertia, coupling = 3.5 + cosine, 1.25 + 0.5 * cosine
    lower_load = 4.9 * sin(upper + lower)
    upper_load = 14.7 * sin(upper) + lower_load - sine * spin2 * (0.5 * spin2 + spin1)
    drive = torque + coupling / inertia * upper_load - 0.5 * spin1 * spin1 * sine - lower_load
    second = drive / (1.25 - coupling * coupling / inertia)
    return -(coupling * second + upper_load) / inertia, second


@kernel
def _acrobot(state: Array, action: float, obs: Array) -> tuple[float, bool]:
    turn1 = turn2 = gain1 = gain2 = spin1 = spin2 = first = second = 0.0
    for ahead, weight in ((0.0, 0.2 / 6), (0.1, 0.2 / 3), (0.1, 0.2 / 3), (0.2, 0.2 / 6)):  # Runge-Kutta over 0.2 s.
        upper, lower = state[0] + ahead * spin1, state[1] + ahead * spin2
        spin1, spin2 = state[2] + ahead * first, state[3] + ahead * second
        first, second = _acrobot_accelerations(upper, lower, spin1, spin2, action - 1)
        turn1, turn2 = turn1 + weight * spin1, turn2 + weight * spin2
        gain1, gain2 = gain1 + weight * first, gain2 + weight * second
    state[0] = upper = (state[0] + turn1 + pi) % (2 * pi) - pi
    state[1] = lower = (state[1] + turn2 + pi) % (2 * pi) - pi
    state[2] = obs[4] = min(max(state[2] + gain1, -4 * pi), 4 * pi)
    state[3] = obs[5] = min(max(state[3] + gain2, -9 * pi), 9 * pi)
    obs[0], obs[1], obs[2], obs[3] = cos(upper), sin(upper), cos(lower), sin(lower)
    raised = -cos(upper) - cos(upper + lower) > 1.0
    return 0.0 if raised else -1.0, raised


@kernel
def step_one(task: int, limit: int, row: Array, action: float, obs: Array) -> tuple[float, int]:
    """`Simulator.step` on one row. A `limit` of 0 is none."""
    state = row[STATE:]
    if task == CARTPOLE:
        reward, terminated = _cartpole(state, action, obs)
    elif task == ACROBOT:
        reward, terminated = _acrobot(state, action, obs)
    elif task == MOUNTAIN_CAR:
        reward, terminated = _mountain_car(state, action, obs)
    elif task == PENDULUM:
        reward, terminated = _pendulum(state, action, obs)
    else:
        reward, terminated = _ou(state, action, obs), state[3] == ou.HORIZON
    row[LENGTH] += 1
    check = reward + action
    for value in obs:
        check += value
    if not isfinite(check):
        return 0.0, FAULT
    row[RETURN] += reward
    return reward, TERMINATED if terminated else TRUNCATED if row[LENGTH] == limit else 0


@kernel
def step_many(task: int, limit: int, num_actions: int, row: Array, actions: Array, obs_size: int) -> Array:
    """`Simulator.play` on one row."""
    obs, rewards = np.empty(obs_size, np.float32), np.empty(len(actions))
    for index, action in enumerate(actions):
        if num_actions and not 0 <= action < num_actions:
            raise ValueError("One of these actions does not exist.")
        rewards[index], bits = step_one(task, limit, row, action, obs)
        if bits:
            return rewards[: index + 1]
    return rewards


@kernel
def step_all(
    task: int,
    limit: int,
    num_actions: int,
    table: Array,
    active: Array,
    actions: Array,
    raw: Array,
    events: Array,
    obs: Array,
    reward: Array,
    terminated: Array,
    ended: Array,
) -> int:
    """`Batch.step`, into arrays of zeros. Gives the rows of `events` that it filled, or -1 for a bad action."""
    count = 0
    for run in range(obs.shape[0]):
        for copy in range(obs.shape[1]):
            index = run * obs.shape[1] + copy
            raw[index] = 0
            if not active[index]:
                continue
            if num_actions and not 0 <= actions[index] < num_actions:
                return -1
            raw[index], bits = step_one(task, limit, table[index], actions[index], obs[run, copy])
            reward[run, copy] = raw[index]
            if bits:
                terminated[run, copy], ended[run, copy] = bits == TERMINATED, True
                events[count, 0], events[count, 1] = index, bits
                count += 1
    return count
