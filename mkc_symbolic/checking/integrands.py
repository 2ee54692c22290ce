from typing import Any


def by_integrands(goal: Any, facts: tuple[Any, ...]) -> Any:
    return None
