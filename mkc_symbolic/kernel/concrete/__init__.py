"""Trusted rules for concrete functions: enclosures, limits, and the defining integrals and series."""
