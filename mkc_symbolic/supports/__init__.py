"""The sets that a variable ranges over: a file for each kind, under the one type ``Support``."""

from .charts import embeddings_in, in_charts, is_charted
from .circle import Circle
from .period import Period, repeated
from .power import Power
from .queries import contains, covers, is_discrete, is_whole, periods_of, space_of, support_between, vector_lengths
from .reading import as_support, outermost_first, read_supports
from .simplex import Simplex
from .spaces import points, size
from .sphere import Sphere
from .support import Support, Supports, Tie
from .surface import untied
