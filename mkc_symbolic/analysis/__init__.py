"""Concrete terms under known facts: signs, cases, integrals and short forms. The kernel checks what it finds."""
