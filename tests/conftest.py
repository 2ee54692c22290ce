import pytest

from mkc_symbolic.bounded import in_place


@pytest.fixture
def here():
    """Calls run in this process, which is quicker where the time limit is not what is tested."""
    with in_place():
        yield
