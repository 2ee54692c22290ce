"""What the theorems of flows ask of a model: signs of the coefficients, and no flux through edges and breaks."""
