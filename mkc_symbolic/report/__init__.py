"""What users see of the claims: the catalogue, the command line and the notebooks."""
