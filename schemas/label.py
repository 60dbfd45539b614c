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
