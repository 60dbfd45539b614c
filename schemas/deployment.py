"""What the processes of one deployment must agree on."""

from pydantic import BaseModel, Field

from schemas.column_map import ColumnMap
from schemas.costs import Costs
from schemas.manifest import Feature, Training

STATE_FORMAT = 1


class Deployment(BaseModel, frozen=True):
    """A worker adds one of these to the deployment topic when it starts with anything new."""

    format: int = Field(STATE_FORMAT, description="Of every private topic.")
    homes: int = Field(description="The number of home partitions.")
    costs: Costs
    key_fingerprint: str | None
    topics: dict[str, str] = Field({}, description="The names of the input and output topics, by role.")
    columns: ColumnMap = Field(ColumnMap(), description="The workers', so that a redrive reads as they do.")
    shadow_of: str | None = Field(None, description="The prefix whose input topics this deployment reads.")
    model: str | None = Field(None, description="Absent if `seed` made the deployment.")
    features: tuple[Feature, ...] = Field((), description="The model's, so that a replay knows what to send.")
    training: Training | None = Field(None, description="The model's, so that a report can show drift.")
