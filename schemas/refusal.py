"""The one error that a user can mend."""

from pydantic import ValidationError


class Refusal(Exception):
    """A mistake in input or set-up. The message is one line that names the cause and the fix."""


def first_problem(error: ValidationError) -> str:
    """Say where and why validation failed, without quoting the input, which may be a secret."""
    problem = error.errors(include_input=False, include_url=False)[0]
    reason = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        reason = "unknown setting; check its spelling"
    place = ".".join(map(str, problem["loc"]))
    return f"{place}: {reason}" if place else reason
