"""The books, as `report --json` and `backtest --json` print them. Money is in major units."""

from datetime import datetime

from pydantic import BaseModel, Field


class Confusion(BaseModel):
    alert_fraud: int
    alert_genuine: int
    permit_fraud: int
    permit_genuine: int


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


class Window(Figures):
    start: datetime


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


class Report(Figures):
    currency: str
    labels: LabelCounts
    windows: Windows
