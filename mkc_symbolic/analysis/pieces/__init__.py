"""Terms with branches, zeros and point masses, cut into pieces on which they are plain formulas."""
