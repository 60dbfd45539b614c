"""What the processes of one deployment must agree on."""

from pydantic import BaseModel, Field

from schemas.costs import Costs
from schemas.manifest import Feature

STATE_FORMAT = 1


class Deployment(BaseModel, frozen=True):
    """A worker adds one of these to the deployment topic when it starts with anything new."""

    format: int = Field(STATE_FORMAT, description="Of every private topic.")
    homes: int = Field(description="The number of home partitions.")
    costs: Costs
    key_fingerprint: str | None
    model: str | None = Field(None, description="Absent if `seed` made the deployment.")
    features: tuple[Feature, ...] = Field((), description="The model's, so that a replay knows what to send.")
