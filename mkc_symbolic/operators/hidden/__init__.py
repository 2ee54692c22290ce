"""The marginal of a joint model, with its arrays whole and no sum over independent units listed."""
