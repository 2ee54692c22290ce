"""The sides of a claim as the searches read them: their values, and what they need in order to have one."""
