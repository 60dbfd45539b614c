"""What each outcome of a decision is worth."""

from hashlib import sha256
from typing import Any, Self

from pydantic import BaseModel, Field, PositiveFloat, ValidationInfo, field_validator, model_validator

from schemas.fields import MAX_AMOUNT, Currency
from schemas.toml_file import TomlFile


class Payoff(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    """A fixed sum plus a share of the amount. A loss is negative."""

    fixed: float = Field(0, ge=-MAX_AMOUNT, le=MAX_AMOUNT)
    share: float = Field(0, ge=-5, le=5)


class Costs(TomlFile):
    """The defaults are those of the profit paper, and whatever a file leaves out keeps its default."""

    currency: Currency = "USD"
    average_amount: float = Field(80, gt=0, le=MAX_AMOUNT, description="For transactions with no amount.")
    max_threshold: float = Field(0.9, gt=0, le=1, description="A payment this likely to be fraud alerts.")
    dispute_days: int = Field(120, ge=0, le=3650, description="How long a chargeback may take to come.")
    permit_genuine: Payoff = Payoff(share=0.2)
    permit_fraud: Payoff = Payoff(share=-0.7)
    alert_fraud: Payoff = Payoff(fixed=-30)
    alert_genuine: Payoff = Payoff(fixed=-35)
    rates: dict[Currency, PositiveFloat] = Field({}, description="One unit of each, in `currency`.")

    @property
    def fingerprint(self) -> str:
        return sha256(self.model_dump_json().encode()).hexdigest()[:8]

    @field_validator("permit_genuine", "permit_fraud", "alert_fraud", "alert_genuine", mode="before")
    @classmethod
    def _keep_defaults(cls, given: Any, info: ValidationInfo) -> Any:
        default = cls.model_fields[str(info.field_name)].default
        return default.model_dump() | given if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _keep_order(self) -> Self:
        def on_average(payoff: Payoff) -> float:
            return payoff.fixed + payoff.share * self.average_amount

        permit, alert = self.permit_genuine, self.alert_genuine
        if permit == alert or permit.fixed < alert.fixed or permit.share < alert.share:
            raise ValueError("permit_genuine must pay more than alert_genuine; write losses as negative")
        if on_average(self.alert_fraud) <= on_average(self.permit_fraud):
            raise ValueError(
                "alert_fraud must pay more than permit_fraud at average_amount; write losses as negative"
            )
        if self.rates.get(self.currency, 1) != 1:
            raise ValueError(f"the rate of {self.currency}, the currency of the books, can only be 1")
        return self
