"""Documents: a list of blocks, written out as text, as LaTeX, or as the cells of a notebook."""

from .blocks import Block, Bullets, Code, Formula, Heading, Markdown, Paragraph, Subject
from .hypotheses import Twins, grouped
from .layout import aligned, displayed
from .lemmas import Reader, lemma_blocks
from .notebooks import as_notebook, is_unedited, write_notebook
from .writers import as_latex, as_line, as_markdown, as_text

__all__ = [
    "Block",
    "Bullets",
    "Code",
    "Formula",
    "Heading",
    "Markdown",
    "Paragraph",
    "Reader",
    "Subject",
    "Twins",
    "aligned",
    "as_latex",
    "as_line",
    "as_markdown",
    "as_notebook",
    "as_text",
    "displayed",
    "grouped",
    "is_unedited",
    "lemma_blocks",
    "write_notebook",
]
