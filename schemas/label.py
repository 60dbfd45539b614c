"""The truth about a payment, whenever it becomes known."""

from pydantic import BaseModel, Field

from schemas.fields import Flag, RunName, Text, Time


class Label(BaseModel):
    """Of a transaction's labels, the one with the latest `labeled_at` counts."""

    run: RunName | None = Field(None, description="Set by a replay; absent in live traffic.")
    transaction_id: Text
    card_id: Text | None = Field(None, description="Needed if the transaction had one.")
    fraud: Flag | None = Field(description="Null retracts an earlier label.")
    source: Text | None = Field(None, description="Who says so.")
    labeled_at: Time | None = Field(None, description="The record's timestamp if absent.")


class RankedLabel(Label):
    """What the unmatched-labels topic carries: a label that found no decision."""

    labeled_at: Time
    tiebreak: int = Field(description="Of two labels with one `labeled_at`, the greater counts.")


class BookedLabel(RankedLabel):
    """What the booked-labels topic carries: the label that counts for a live decision from now on."""

    time: Time = Field(description="The transaction's.")
    confirmed: bool = Field(
        description="Whether a cardholder, analyst or chargeback has confirmed the fraud."
    )
