"""The books, as `report --json` and `backtest --json` print them. Money is in major units."""

from datetime import datetime

from pydantic import BaseModel, Field


class Confusion(BaseModel):
    alert_fraud: int
    alert_genuine: int
    permit_fraud: int
    permit_genuine: int


class Provisional(BaseModel):
    """The profit of all decisions on what is known so far. An unlabelled permit counts as genuine."""

    permits: float
    alerts_low: float = Field(description="If every unlabelled alert turns out the worse way.")
    alerts_high: float


class Range(BaseModel):
    low: float
    high: float


class Figures(BaseModel):
    transactions: int = Field(description="Those decided: alerts and permits.")
    alerts: int
    permits: int
    refunds: int = Field(description="Permits that were not scored.")
    duplicates: int
    dead_letters: int
    confusion: Confusion
    profit: float = Field(description="Over labelled transactions.")
    approve_all_profit: float = Field(description="Had every labelled transaction been permitted.")
    expected_profit: float = Field(description="Over all scored transactions, from the probabilities alone.")
    provisional: Provisional


class Window(Figures):
    start: datetime
    mature: Range | None = Field(description="The final profit, once labels are complete past the disputes.")


class Windows(BaseModel):
    minute: list[Window]
    hour: list[Window]
    day: list[Window]


class LabelCounts(BaseModel):
    """How each label ended. One that a transaction carries inline counts too."""

    booked: int
    superseded: int
    waiting: int
    unmatched: int
    dead_letters: int


class Redriven(BaseModel):
    """Dead letters that `redrive` has submitted again. Each counts as a dead letter, and as it then ended."""

    transactions: int
    labels: int


class Report(Figures):
    currency: str
    labels: LabelCounts
    redriven: Redriven
    corrections: int = Field(description="Labels that `reconcile` has matched and sent.")
    labels_complete_through: datetime | None
    models: dict[str, Figures] = Field(description="Each model's own share of the total.")
    windows: Windows


class ScoreBin(BaseModel):
    low: float = Field(description="The bin holds the tenth of probability above this.")
    recent: float
    training: float


class Drift(BaseModel):
    """One model's latest traffic against its training. A shift is a population stability index."""

    model: str
    rows: int = Field(description="How many of the latest transactions were sampled.")
    scores: list[ScoreBin]
    score_shift: float
    features: dict[str, float]
    drifted: list[str] = Field(description='The features over the limit, and "score" if that is.')
