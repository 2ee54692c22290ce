"""A lowered loss as a straight-line program of whole arrays over named axes, and its gradient as more such steps."""
