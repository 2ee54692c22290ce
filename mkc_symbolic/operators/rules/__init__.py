"""What each operator must say of itself, and the parts that their answers share."""
