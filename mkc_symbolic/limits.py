"""Every limit on input and time. docs/limits.md lists them for users."""

DEFAULT_TIMEOUT = 30.0  # seconds for one public call
