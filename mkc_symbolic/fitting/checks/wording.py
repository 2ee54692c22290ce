"""The warnings that small and large fits share."""

NO_MINIMUM = (
    "The fit did not converge: the loss may have no minimum for these data, so the values are only where "
    "the search stopped. Try another start, more data or fewer parameters."
)
OUT_OF_TIME = (
    "The fit did not converge: time ran out, so the values are only where the search stopped. Allow more with "
    "timeout=, and go on from here with start=fit.params."
)
KINKS = (
    "The loss is not smooth, and the search for large or l1 fits can stop at a corner before the minimum. The sandwich "
    "gives no standard errors."
)
INFINITE_Z = (
    "The fitted model is not a distribution: its normaliser Z is infinite at these values, which a loss without Z "
    "cannot notice. Restrict the parameters with assumptions or `where`, or choose another model."
)


def runs_off(names: str) -> str:
    return f"The fit did not converge: the loss keeps falling as {names} runs off to infinity."


def not_identified(names: str) -> str:
    return (
        f"Not identified: {names}. The loss is flat there, so other values fit as well. "
        "Hold some of them with fixed=, or choose a strict operator."
    )


def uneven_units(ratio: float) -> str:
    return (
        f"The spreads of the data's columns differ by a factor of {ratio:.0e}, and that alone can make a loss seem "
        "flat or stall its search: try again with the columns in like units."
    )


def on_boundary(names: str) -> str:
    return f"The estimate lies on the boundary of what is allowed for {names}: the standard errors do not apply there."


def not_smooth(names: str, kind: str, affected: str) -> str:
    return (
        f"The loss is not smooth in {names}: it has {kind}, so the sandwich gives no standard error for {affected}. "
        "Resample the rows for one."
    )
