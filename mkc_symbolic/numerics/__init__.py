"""Numerical values of terms. It shares no code with the kernel or the tactics, so it can check them."""

from .evaluation import evaluate, evaluate_all
