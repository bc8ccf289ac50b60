"""`python -m experiments` is the `drop7` command."""

import sys

from experiments.cli import main

sys.exit(main())
