"""Laws of noise on whole vectors: means under them, their masses, and the order in which they can be drawn."""
