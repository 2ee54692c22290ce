"""A loss as a few kinds of node, and its rewritings into forms that keep their digits."""
