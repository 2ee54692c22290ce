"""Mixtures and kernels on vectors that stay whole."""
