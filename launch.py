"""Run a sweep: python launch.py -m algo=dqn,c51 'seed=range(5)'. Once installed, `harness run` does the same."""

import sys

from harness.cli import main

if __name__ == "__main__":
    sys.exit(main(["run", *sys.argv[1:]]))
