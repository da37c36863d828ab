"""`python -m diarlib` is the `diarlib` command."""

import sys

from diarlib.cli import main

sys.exit(main())
