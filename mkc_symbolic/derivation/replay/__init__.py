"""The kernel's check of a derivation. It is told the terms of the chain, and nothing of how they were found."""
