"""The seeds of the property tests. ``MKC_SCALE=100`` runs each at a hundred times its usual size."""

import os

SCALE = int(os.environ.get("MKC_SCALE", "1"))


def seeds(count):
    """The same seeds in every run, so that a failing case can be run again by its id."""
    return range(count * SCALE)
