"""Every limit on input and time. docs/limits.md lists them for users."""

DEFAULT_TIMEOUT = 30.0  # seconds for one public call
FIT_TIMEOUT = 120.0  # seconds for one fit, which may pass over millions of rows
