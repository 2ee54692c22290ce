"""How far a minimum can be trusted."""
