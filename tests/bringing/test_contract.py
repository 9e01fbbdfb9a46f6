"""A task that breaks Gymnasium's contract gets one message, with a way out that works."""

import re

import pytest
from bringing.using import earned, launch, on


def test_an_array_of_one_is_a_reward():
    assert earned(on("Parts", "env.kwargs.count=1")) == [10, 10]


@pytest.mark.parametrize(
    ("line", "named", "score"),
    [
        (on("Parts", "env.kwargs.count=3"), "the reward an array of shape (3,)", 30),
        (on("Legacy"), "step() returned 4 values, which is the old Gym API", 10),
        (on("Antique"), "which is the old Gym API", 10),
        (on("Briefed"), "obs['orders'] lies in a gymnasium.spaces.space.Space", 10),
    ],
)
def test_the_wrapper_that_the_message_names_mends_it(line, named, score):
    status, printed = launch(line)
    assert (status > 0, printed.count(named), "Traceback" in printed) == (True, 1, False), printed
    assert earned(line + " " + re.search(r"env.wrappers=\S*]", printed)[0]) == [score, score]


@pytest.mark.parametrize(
    ("line", "named"),
    [
        (on("Swapped"), "terminated={'note': 1}, which must be one bool"),
        (
            on(
                "Briefed",
                "env.kwargs.bare=true env.wrappers=[{target:gymnasium.wrappers:FilterObservation,filter_keys:[cell]}]",
            ),
            "a Dict with the keys cell, orders",
        ),
    ],
)
def test_any_other_breach_names_the_value_and_the_rule(line, named):
    status, printed = launch(line)
    assert (status, printed.count(named)) == (1, 1), printed
