"""From a lowered loss to the text of a module."""
