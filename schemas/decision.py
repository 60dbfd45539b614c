"""What the alerts and permits topics carry."""

from typing import Literal

from pydantic import BaseModel, Field

from schemas.fields import Probability, Time

Reason = Literal["refund", "max_threshold", "unscorable", "blocked", "cardholder"]


class Decision(BaseModel):
    """One transaction's decision, with all that it was based on."""

    transaction_id: str
    card_id: str | None
    time: Time
    amount: float = Field(description="In major units of the transaction's currency.")
    decision: Literal["alert", "permit"]
    probability: Probability | None = Field(description="Of fraud, calibrated. Null if it was not scored.")
    threshold: Probability | None = Field(description="The probability from which this amount alerts.")
    model: str = Field(description="The model's kind and the start of its file's SHA-256.")
    costs: str = Field(description="The fingerprint of the costs, by which an archive finds the payoffs.")
    features: dict[str, float | str | None] = Field(description="As scored; null is a gap.")
    currency: str | None = Field(None, description="Present if the transaction named one.")
    reason: Reason | None = Field(None, description="Present if something other than expected value decided.")
    run: str | None = Field(None, description="Present in a replay: no customer is behind this decision.")
