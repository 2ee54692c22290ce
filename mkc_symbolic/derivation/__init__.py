"""From a general theorem and a model to a loss, as one chain of steps. It knows no operator by name."""
