"""``python -m mkc_symbolic`` is ``mkc``."""

from .report.cli import main

raise SystemExit(main())
