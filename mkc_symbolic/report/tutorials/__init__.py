"""The tutorials, as cells in the percent format, and their data."""
