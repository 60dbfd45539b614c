"""What the dead-letters topic carries."""

from pydantic import BaseModel, Field


class DeadLetter(BaseModel):
    """Points to a record that was refused. It never quotes the record, which may hold a card number."""

    topic: str
    partition: int
    offset: int
    transaction_id: str | None = Field(description="Null if it could not be read.")
    field: str | None = Field(description="Null if the record as a whole is at fault.")
    reason: str
    run: str | None = None
