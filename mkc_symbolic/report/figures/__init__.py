"""Plots, as cells in the percent format. Each follows the claim whose id it is named for."""
