"""A kernel proof as plain data for the second checker. Nothing here is trusted: docs/certificates.md has the format."""

from .writer import Stated, certificate, sequent_of
