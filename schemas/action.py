"""What the actions topic carries: things for the payment system or its operators to do."""

from typing import Literal

from pydantic import BaseModel, Field

from schemas.fields import Time

Verb = Literal[
    "hold", "release", "block", "unblock", "compensate", "cancel_compensation", "retrain", "forget"
]


class Action(BaseModel):
    """Only live traffic causes one. Fields that don't apply are left out."""

    action: Verb
    time: Time = Field(description="When the worker took it.")
    transaction_id: str | None = None
    card_id: str | None = None
    until: Time | None = Field(None, description="When a hold ends, unless it is released.")
    amount: float | None = Field(None, description="The most to compensate, in `currency`.")
    currency: str | None = Field(None, description="That of the books.")
    reason: str | None = Field(None, description="Of a block or an unblock.")
    model: str | None = Field(None, description="The one to retrain.")
    wrong_decisions: int | None = None
