"""Claims with no unknown function in them."""
