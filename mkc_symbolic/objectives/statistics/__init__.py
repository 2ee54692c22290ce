"""The estimator that a loss defines: its closed form, and its asymptotic variance."""
