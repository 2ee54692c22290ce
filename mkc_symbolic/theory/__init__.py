"""The general theorems behind each operator. ``derive`` instantiates them, and ``proofs`` states them as claims."""
