"""The arguments of a fit as users type them, checked before any work is done."""
