"""Values beyond an instrument's range, such as `<0.1` and `>1000`."""

BOUND = "<=?|>=?|[≤≥]"


def share_of(bound: str | None) -> float:
    """How much of the number is taken: half of a detection limit, and all of a range's top."""
    return 0.5 if bound in ("<", "<=", "≤") else 1.0
