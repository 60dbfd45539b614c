"""What an archive says about itself, in archive.json."""

from pydantic import BaseModel, Field

from schemas.costs import Costs
from schemas.deployment import Deployment
from schemas.manifest import Feature

FORMAT = 1

Offsets = dict[str, dict[int, int]]  # where to go on reading, by topic and partition


class Catalogue(BaseModel):
    format: int = FORMAT
    prefix: str
    founding: str = Field(description="The key of the deployment's first record, which no other has.")
    deployment: list[Deployment]
    commit: int = 0
    offsets: Offsets = {}
    erased: dict[str, int] = Field({}, description="When each card was forgotten, by a hash of its token.")
    last_correction: int = 0
    complete_through: int | None = None

    @property
    def costs(self) -> dict[str, Costs]:
        """By fingerprint."""
        return {record.costs.fingerprint: record.costs for record in self.deployment}

    @property
    def latest_costs(self) -> Costs:
        return self.deployment[-1].costs

    @property
    def models(self) -> dict[str, tuple[Feature, ...]]:
        """Each model's features, from the one that was started last."""
        return {record.model: record.features for record in reversed(self.deployment) if record.model}

    def advance(self, offsets: Offsets) -> None:
        for topic, positions in offsets.items():
            self.offsets.setdefault(topic, {}).update(positions)
