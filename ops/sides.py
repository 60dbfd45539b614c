"""Reads what a comparison needs of two deployments."""

from pydantic import ValidationError

from ops.books import Books, title
from ops.comparison import Side
from schemas.refusal import Refusal
from stream.core.parcel import Role
from stream.kafka.admin import Admin
from stream.kafka.reader import Reader
from stream.settings import Place


async def read_sides(place: Place, prefix: str, run: str | None) -> tuple[str, Side, Side]:
    """The run that `report` would show of `place`, as it stands there and under `prefix`."""
    if prefix == place.prefix:
        raise Refusal(f"--against names {prefix} itself; give the other deployment's prefix")
    try:
        other = Place.model_validate(place.model_dump() | {"prefix": prefix, "shadow_of": None})
    except ValidationError:
        raise Refusal("--against takes a prefix: letters, digits, dots, dashes and underscores") from None
    async with Admin.open(place) as admin, Reader.open(place) as reader:
        run, ours = await _side(place, run, admin, reader)
        return run, ours, (await _side(other, run, admin, reader))[1]


async def _side(place: Place, run: str | None, admin: Admin, reader: Reader) -> tuple[str, Side]:
    async with Books.open(place, admin) as books:
        ends = await books.ends(admin, reader)
    if run is not None and run not in books.totals():
        raise Refusal(
            f"{title(run)} is not in the books of {place.prefix}; let its workers catch up, or change --run"
        )
    run, report = books.report(run)
    return run, Side(
        prefix=place.prefix,
        report=report,
        costs=[record.costs for record in books.deployment],
        inputs={at.topic for at in ends} - {place.topic(Role.REROUTED)},
        lag=books.lag(ends),
    )
