"""From starting points to a minimum."""
