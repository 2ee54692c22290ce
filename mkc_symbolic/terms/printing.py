"""How terms print."""
