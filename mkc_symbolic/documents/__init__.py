"""Documents: a list of blocks, written out as text, as LaTeX, or as the cells of a notebook."""

from .blocks import Block, Bullets, Code, Folded, Formula, Heading, Markdown, Paragraph, Part, Subject, Typeset
from .hypotheses import ConditionalNotation, grouped, is_routine
from .lemmas import Reader
from .notebooks import as_notebook, is_unedited, write_notebook
from .writers import as_latex, as_line, as_markdown, as_text
