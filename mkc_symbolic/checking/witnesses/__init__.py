"""A witness, put into the claim as it was typed."""
