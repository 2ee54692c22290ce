"""What a fit minimises, in which unknowns, and under which conditions."""
