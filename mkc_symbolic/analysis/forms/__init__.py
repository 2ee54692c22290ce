"""Equal ways to write a term, and the choice among them."""
