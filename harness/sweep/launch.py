"""`harness run`: explain, show or carry out a command line."""

import textwrap

from omegaconf import OmegaConf

from harness.errors import ConfigError
from harness.sweep.compose import Sweep, parse_flags
from harness.sweep.library import Library

_HELP = """\
Run a sweep of reinforcement-learning experiments, or whatever is missing from it.

  python launch.py -m algo=dqn,c51 'seed=range(5)'           ten runs, then a table (or: harness run ...)
  python launch.py -m algo=dqn search=none,random seed=0..9  is tuning worth its cost?
  python launch.py -m algo=ppo mode=solve mode.num_envs=16 launcher=slurm study=studies/paper

Choose with GROUP=OPTION, change a setting with GROUP.KEY=VALUE, and sweep either with A,B or 0..4.

{groups}

  seed=0         label=NAME (an algorithm of its own in tables)       device=cpu|cuda
  study=FOLDER   dry_run=true (print the plan and stop)               mix_code=true
  size=NAME      arm=NAME (of an experiment)

  -m, --multirun           accepted anywhere; a sweep does not need it
  -c, --cfg job            print the settings (with --resolve; --package GROUP for one group's)
  -cd, --config-dir DIR    a folder with options of your own, as DIR/algo/mine.yaml
  -cn, --config-name NAME  a top-level file of your own

Then: harness status | cancel | report | explain | sync | export STUDY"""


def main(argv: list[str]) -> int:
    flags = parse_flags(argv)
    if flags.help:
        print(_help(Library(flags.config_name, flags.config_dir, [])))
        return 0
    sweep = Sweep.parse(argv)
    if flags.cfg:
        _print_settings(sweep)
        return 0
    # Imported only now: help and an oversized sweep need none of it.
    from harness.sweep.execute import execute
    from harness.sweep.plan import make_plan

    return execute(make_plan(sweep))


def _help(library: Library) -> str:
    lines = [
        textwrap.fill(
            ", ".join(library.options(group)), 110, initial_indent=f"  {group:<12}", subsequent_indent=" " * 14
        )
        for group in library.groups()
        if group != "family"
    ]
    return _HELP.format(groups="\n".join(lines))


def _print_settings(sweep: Sweep) -> None:
    """One YAML document for each different setting of the sweep, with its first seed."""
    documents: dict[str, str] = {}
    for setting in sweep.settings(resolve=sweep.flags.resolve):
        shown = {key: value for key, value in setting.items() if key != "secrets"}
        for name in sweep.flags.package.split(".") if sweep.flags.package else []:
            if not isinstance(shown, dict) or not isinstance(shown.get(name), dict):
                raise ConfigError(f"--package {sweep.flags.package} is not a group of settings. Try --package algo.")
            shown = shown[name]
        if (key := repr({**shown, "seed": None})) not in documents:
            documents[key] = OmegaConf.to_yaml(shown)
    print("---\n".join(documents.values()), end="")
