"""Untrusted proof search and the language of proofs. Whatever it finds, the kernel checks."""
