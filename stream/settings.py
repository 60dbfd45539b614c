"""The settings of a deployment and of its workers."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, SecretStr, model_validator

from stream.kafka.connection import Connection

_NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,199}$"
Topic = Annotated[str | None, Field(title="TOPIC", pattern=_NAME)]


class Place(Connection):
    """Which deployment, on which cluster."""

    prefix: str = Field("fraudgate", pattern=_NAME, description="Begins the name of every topic and group")
    shadow_of: str | None = Field(
        None,
        pattern=_NAME,
        title="PREFIX",
        description="Read that deployment's input topics, and write only under our own prefix",
    )
    transactions_topic: Topic = Field(None, description="In place of PREFIX.transactions")
    labels_topic: Topic = Field(None, description="In place of PREFIX.labels")
    alerts_topic: Topic = Field(None, description="In place of PREFIX.alerts")
    permits_topic: Topic = Field(None, description="In place of PREFIX.permits")
    actions_topic: Topic = Field(None, description="In place of PREFIX.actions")
    dead_letters_topic: Topic = Field(None, description="In place of PREFIX.dead-letters")

    @model_validator(mode="after")
    def _not_its_own_shadow(self) -> Self:
        if self.shadow_of == self.prefix:
            raise ValueError(f"{self.prefix} can't be its own shadow; give the shadow another --prefix")
        return self

    def topic(self, role: str) -> str:
        """A shadow's input topics are a guess until `stream.deployment.locate` has looked them up."""
        chosen: str | None = getattr(self, f"{role.replace('-', '_')}_topic", None)
        if not self.shadow_of:
            return chosen or f"{self.prefix}.{role}"
        if role in ("transactions", "labels"):
            return chosen or f"{self.shadow_of}.{role}"
        return f"{self.prefix}.{role}"  # a name from a shared environment would be the other deployment's


class CardIds(BaseModel):
    """What to do with an id that looks like a card number."""

    card_key: SecretStr | None = Field(
        None,
        min_length=16,
        title="KEY",
        description="Secret for tokenising card numbers; set it as a variable",
    )
    card_ids_are_tokens: bool = Field(False, description="Leave ids of 12 to 19 digits as they are")

    @model_validator(mode="after")
    def _not_both(self) -> Self:
        if self.card_key and self.card_ids_are_tokens:
            raise ValueError("set either FRAUDGATE_CARD_KEY or FRAUDGATE_CARD_IDS_ARE_TOKENS, not both")
        return self


class Founding(Place, CardIds):
    """What a process needs to create a deployment, or to join one."""

    partitions: int = Field(
        4, ge=1, le=4096, title="N", description="For the transactions topic, if it is new"
    )


class WorkerSettings(Founding):
    remember: int = Field(
        1_000_000,
        ge=1,
        le=10**9,
        title="N",
        description="Decisions kept for repeats and labels, over all workers",
    )
    hold: float = Field(900, ge=0, le=1e9, title="SECONDS", description="How long an alert holds its payment")
    retry: float = Field(
        600, ge=0, le=1e9, title="SECONDS", description="How long a cardholder's word lets a retry pass"
    )
    retrain_after: int = Field(
        1000, ge=1, title="N", description="Wrong decisions at which a model is to be retrained"
    )
    accept_gap: bool = Field(False, description="Go on although input was deleted before it was read")
    metrics_port: int | None = Field(
        None, ge=1, le=65535, title="N", description="Serve /metrics, /livez and /readyz on this port"
    )
    metrics_host: str = Field("127.0.0.1", min_length=1, title="HOST", description="The address for that")
