"""What a producer sends for each payment."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from schemas.fields import Amount, Currency, Flag, Latitude, Longitude, Number, RunName, Text, Time

if TYPE_CHECKING:
    from schemas.manifest import Feature

PAPER_NUMBERS = ("distance_from_home", "distance_from_last_transaction", "ratio_to_median_purchase_price")
PAPER_FLAGS = ("repeat_retailer", "used_chip", "used_pin_number", "online_order")
COORDINATES = ("latitude", "longitude", "home_latitude", "home_longitude")


class Transaction(BaseModel):
    """A card payment. It also carries the model's features, by name; other fields are ignored."""

    # Fields are checked in this order, so a dead letter has the first three whatever else is wrong.
    run: RunName | None = Field(None, description="Set by a replay; absent in live traffic.")
    transaction_id: Text | None = Field(None, description="Made from the record's position if absent.")
    time: Time | None = Field(None, description="RFC 3339, or epoch seconds or milliseconds.")
    card_id: Text | None = Field(None, description="The card's token.")
    amount: Amount | None = Field(None, description="In major units; negative for a refund.")
    currency: Currency | None = Field(None, description="ISO 4217; that of the costs if absent.")
    fraud: Flag | None = Field(None, description="A test row's known answer. It feeds the books only.")


class RawFacts(BaseModel):
    """The fields of a transaction from which features are derived."""

    merchant_id: Text | None = None
    latitude: Latitude | None = None
    longitude: Longitude | None = None
    home_latitude: Latitude | None = None
    home_longitude: Longitude | None = None


def field_types(message: type[BaseModel]) -> dict[str, Any]:
    """The type of each field of a message, in order. A required field's type refuses None."""
    return {name: field.rebuild_annotation() for name, field in message.model_fields.items()}


def transaction_fields(features: Sequence["Feature"]) -> dict[str, Any]:
    """The type of each field that a model with these features reads from a transaction."""
    types = field_types(Transaction)
    if any(feature.derived for feature in features):
        types |= field_types(RawFacts)
    for feature in features:
        kind: Any = {"number": Number, "flag": Flag, "category": Text}[feature.kind]
        kind = Amount if feature.name == "amount" else kind
        types[feature.name] = kind | None if feature.gaps else kind
    return types
