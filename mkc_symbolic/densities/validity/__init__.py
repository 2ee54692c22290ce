"""Whether a law is valid: the checks that refuse one when it is built, and the theorem that is proved on demand."""
