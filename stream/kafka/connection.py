"""How every client of ours reaches the cluster."""

from typing import Any

from pydantic import BaseModel, Field, field_validator

REQUEST_TIMEOUT_MS = 15_000


class Connection(BaseModel):
    broker: str = Field("localhost:9092", title="HOST:PORT", description="Kafka brokers, joined by commas")

    @field_validator("broker")
    @classmethod
    def _check(cls, broker: str) -> str:
        for server in broker.split(","):
            host, _, port = server.strip().rpartition(":")
            if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 65536:
                raise ValueError("should be HOST:PORT, such as localhost:9092")
        return broker

    @property
    def servers(self) -> list[str]:
        return [server.strip() for server in self.broker.split(",")]

    def client_options(self) -> dict[str, Any]:
        return {
            "bootstrap_servers": self.servers,
            "client_id": "fraudgate",
            "request_timeout_ms": REQUEST_TIMEOUT_MS,
        }
