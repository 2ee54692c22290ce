"""The way of a section from its operator to its objective over a sample."""

from collections.abc import Iterator

from ..documents import Block, Reader
from .claim import Section


def route_blocks(section: Section, reader: Reader) -> Iterator[Block]:
    yield from ()
