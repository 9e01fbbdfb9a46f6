"""What the suites of games have in common."""

from collections.abc import Iterable

from harness.config.env import EnvConfig, game_key
from harness.config.schema import suggest
from harness.errors import ConfigError


def find_game(config: EnvConfig, names: Iterable[str]) -> str:
    """The suite's own spelling of `env.game`."""
    games = {game_key(name): name for name in names}
    if config.game not in games:
        raise ConfigError(f"{config.id} has no such game. {suggest(str(config.game), games.values())}")
    return games[config.game]


def describe_actions(config: EnvConfig, count: int) -> str:
    return f"The {'full' if config.full_action_set else 'minimal'} set, of {count} actions."


def describe_stickiness(config: EnvConfig) -> str:
    if not config.sticky_actions:
        return "No sticky actions."
    return f"Each frame repeats the previous action with probability {config.sticky_actions:g}."
