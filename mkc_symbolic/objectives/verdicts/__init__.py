"""Whether an operator contracts KL on a model, and whether strictly."""
