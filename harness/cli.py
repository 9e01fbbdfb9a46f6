"""The `harness` command. Each subcommand is imported only when it is called, so that the light ones stay quick."""

import importlib
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from harness.errors import HarnessError

COMMANDS = {
    "run": ("harness.sweep.launch:main", "Run a sweep, or whatever is missing from it"),
    "status": ("harness.sweep.commands:status", "Show which runs are done, running, pending, failed or lost"),
    "cancel": ("harness.sweep.commands:cancel", "Stop a study's jobs, which keep their checkpoints"),
    "report": ("harness.analysis.commands:report", "Write a study's tables and figures"),
    "explain": ("harness.analysis.commands:explain", "Account for one run's score, segment by segment"),
    "export": ("harness.analysis.commands:export", "Write a small archive that rebuilds every table and figure"),
    "play": ("harness.analysis.commands:play", "Play a saved policy to a GIF"),
    "sync": ("harness.tracking.sync:main", "Upload a study to W&B from its files"),
    "dashboard": ("harness.analysis.commands:dashboard", "Build the W&B dashboard"),
    "check": ("harness.check:main", "Run the contract tests on your own agent or environment"),
}


def main(argv: Sequence[str] | None = None) -> int:
    """Exits with 1 when a run failed, 2 for input that cannot be used, and 130 when interrupted."""
    name, *rest = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name not in COMMANDS:
        return _usage(name)
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # For the user's own agents and environments.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A label that the terminal cannot show is no error.
    module, _, function = COMMANDS[name][0].partition(":")
    try:
        return getattr(importlib.import_module(module), function)(rest)
    except HarnessError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # As after `| head`. Python would raise it again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _usage(word: str) -> int:
    lines = "\n".join(f"  {name:<10} {summary}" for name, (_, summary) in COMMANDS.items())
    text = f"Usage: harness COMMAND [--help]\n\n{lines}"
    if word in ("-h", "--help"):
        print(text)
        return 0
    print(f"Error: {word} is not a command.\n\n{text}", file=sys.stderr)
    return 2
