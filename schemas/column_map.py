"""How a team's own names and conventions map to ours."""

from collections.abc import Iterable
from difflib import get_close_matches
from zoneinfo import ZoneInfo

from pydantic import Field

from schemas.fields import FieldName
from schemas.label import Label
from schemas.refusal import Refusal
from schemas.toml_file import TomlFile
from schemas.transaction import PAPER_FLAGS, PAPER_NUMBERS, RawFacts, Transaction

# Columns that only a file has: how many payments a row stands for, and whether today's system alerted on it.
WEIGHT, CURRENT_DECISION = "sample_weight", "current_decision"

OUR_NAMES = frozenset(
    {*Transaction.model_fields, *RawFacts.model_fields, *Label.model_fields, *PAPER_NUMBERS, *PAPER_FLAGS}
    | {"category", WEIGHT, CURRENT_DECISION}
)


class ColumnMap(TomlFile):
    columns: dict[FieldName, FieldName] = Field({}, description="Our name to theirs, or to a dotted path.")
    time_zone: ZoneInfo | None = Field(None, description="Of times that name none. UTC if absent.")
    day_first: bool | None = Field(None, description="Whether 01/02/2026 in a file is in February.")
    minor_units: bool = Field(False, description="Whether amounts are in cents, or the currency's like.")

    def source(self, field: str) -> str:
        """Their name for one of our fields."""
        return self.columns.get(field, field)

    def check_names(self, features: Iterable[str]) -> None:
        """Refuse a name that nothing reads: misspelt, it would leave its field absent in silence."""
        known = OUR_NAMES.union(features)
        for name in self.columns:
            if name not in known:
                like = get_close_matches(name, known, n=1)
                hint = f"did you mean {like[0]}?" if like else "our name goes on the left, yours on the right"
                raise Refusal(f"the column map names {name}, which is neither a field nor a feature; {hint}")
