"""A second checker of proof certificates. It shares no code with the kernel, and needs only the standard library."""

from .command import main
from .confirming import Confirmation, confirm
from .limits import Rejected
