"""Files that a user might write, which the tutorials copy."""
