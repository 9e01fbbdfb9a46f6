"""`python -m harness` is the `harness` command of a checkout that is not installed."""

import sys

from harness.cli import main

sys.exit(main())
