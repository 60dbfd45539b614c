"""How every client of ours reaches the cluster, and proves who it is."""

import ssl
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, SecretStr, field_validator, model_validator

from schemas.refusal import Refusal

REQUEST_TIMEOUT_MS = 15_000
SEE_DOCTOR = "`fraudgate doctor` lists the topics and ACLs that are needed"

Protocol = Literal["PLAINTEXT", "SSL", "SASL_SSL", "SASL_PLAINTEXT"]
Mechanism = Literal["SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"]


class _BriefGoodbye(ssl.SSLObject):
    """Closes without waiting for the broker's reply, which would come only after a pending fetch."""

    def unwrap(self) -> None:
        with suppress(ssl.SSLWantReadError):
            super().unwrap()


class Connection(BaseModel, hide_input_in_errors=True):
    broker: str = Field("localhost:9092", title="HOST:PORT", description="Kafka brokers, joined by commas")
    security_protocol: Protocol | None = Field(
        None, description="If absent: SASL_SSL with a user name, SSL with a TLS file, else PLAINTEXT"
    )
    tls_ca: Path | None = Field(None, title="PEM", description="CAs to trust, in place of the system's")
    tls_cert: Path | None = Field(None, title="PEM", description="Our certificate, for mutual TLS")
    tls_key: Path | None = Field(None, title="PEM", description="Its key, unless that file holds it too")
    tls_key_password: SecretStr | None = Field(None, title="SECRET", description="Set it as a variable")
    tls_key_password_file: Path | None = Field(None, title="FILE", description="Or keep it in this file")
    sasl_mechanism: Mechanism = Field("SCRAM-SHA-512", description="How the password is checked")
    sasl_username: str | None = Field(None, title="NAME", description="The Kafka account")
    sasl_password: SecretStr | None = Field(None, title="SECRET", description="Set it as a variable")
    sasl_password_file: Path | None = Field(None, title="FILE", description="Or keep it in this file")

    @field_validator("broker")
    @classmethod
    def _check(cls, broker: str) -> str:
        for server in broker.split(","):
            host, _, port = server.strip().rpartition(":")
            if not host or {"/", "@"} & set(host) or not port.isdecimal() or not 0 < int(port) < 65536:
                raise ValueError("should be HOST:PORT, such as localhost:9092")
        return broker

    @field_validator("security_protocol", "sasl_mechanism", mode="before")
    @classmethod
    def _any_case(cls, name: Any) -> Any:
        return name.upper() if isinstance(name, str) else name

    @model_validator(mode="after")
    def _check_security(self) -> Self:
        """A setting that would be ignored is refused: its user believes that it protects something."""
        if self.sasl_password and self.sasl_password_file:
            raise ValueError("give FRAUDGATE_SASL_PASSWORD or --sasl-password-file, not both")
        if self.tls_key_password and self.tls_key_password_file:
            raise ValueError("give FRAUDGATE_TLS_KEY_PASSWORD or --tls-key-password-file, not both")
        if (self.tls_key or self.tls_key_password or self.tls_key_password_file) and not self.tls_cert:
            raise ValueError("a TLS key needs its certificate; give --tls-cert")
        if bool(self.sasl_username) != bool(self.sasl_password or self.sasl_password_file):
            raise ValueError("give --sasl-username with FRAUDGATE_SASL_PASSWORD or --sasl-password-file")
        if self.protocol.startswith("SASL") != bool(self.sasl_username):
            verb = "takes no" if self.sasl_username else "needs a"
            raise ValueError(f"--security-protocol {self.protocol} {verb} --sasl-username and password")
        if (self.tls_ca or self.tls_cert) and not self.encrypted:
            raise ValueError(f"--security-protocol {self.protocol} takes no --tls-ca or --tls-cert")
        return self

    @property
    def servers(self) -> list[str]:
        return [server.strip() for server in self.broker.split(",")]

    @property
    def protocol(self) -> Protocol:
        """Never SASL_PLAINTEXT, unless the user names it."""
        implied: Protocol = "SSL" if self.tls_ca or self.tls_cert else "PLAINTEXT"
        return self.security_protocol or ("SASL_SSL" if self.sasl_username else implied)

    @property
    def encrypted(self) -> bool:
        return self.protocol.endswith("SSL")

    def client_options(self) -> dict[str, Any]:
        """Files are read anew for each client, so a renewed one is used. Raises `Refusal`."""
        return {
            "bootstrap_servers": self.servers,
            "client_id": "fraudgate",
            "request_timeout_ms": REQUEST_TIMEOUT_MS,
            "security_protocol": self.protocol,
            "ssl_context": self._tls() if self.encrypted else None,
            "sasl_mechanism": self.sasl_mechanism,
            "sasl_plain_username": self.sasl_username,
            "sasl_plain_password": _secret(
                self.sasl_password, self.sasl_password_file, "--sasl-password-file"
            ),
        }

    def _tls(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.tls_ca)
        except OSError as error:
            cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            raise Refusal(f"cannot use the file in --tls-ca: {cause}") from None
        context.sslobject_class = _BriefGoodbye
        if self.tls_cert:
            password = _secret(self.tls_key_password, self.tls_key_password_file, "--tls-key-password-file")
            try:
                context.load_cert_chain(self.tls_cert, self.tls_key, password)
            except (OSError, ValueError) as error:
                wrong = "they must be a PEM certificate and its own key, with its password if it has one"
                cause = wrong if isinstance(error, ssl.SSLError | ValueError) else error.strerror
                raise Refusal(f"cannot use the files in --tls-cert and --tls-key: {cause}") from None
        return context


def _secret(given: SecretStr | None, file: Path | None, flag: str) -> str:
    """Empty if there is none; given None, OpenSSL would ask on the terminal.

    An error names the flag and not the path, which may be the secret itself, put in the wrong setting.
    """
    if file is None:
        return given.get_secret_value() if given else ""
    try:
        secret = file.read_text(encoding="utf-8-sig").rstrip("\n")
    except OSError as error:
        raise Refusal(f"cannot read the file in {flag}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Refusal(f"the file in {flag} is not UTF-8 text; save it as UTF-8") from None
    if not secret:
        raise Refusal(f"the file in {flag} is empty")
    return secret


def refusal_for(error: BaseException) -> Refusal | None:
    """The cause and the fix, if Kafka has denied this account something, which no retry will mend."""
    from aiokafka import errors

    resources = {
        errors.TopicAuthorizationFailedError: "topic",
        errors.GroupAuthorizationFailedError: "group",
        errors.TransactionalIdAuthorizationFailed: "transactional id",
        errors.ClusterAuthorizationFailedError: "cluster",
    }
    if type(error) not in resources:
        return refusal_for(error.__cause__) if error.__cause__ else None
    names = [min(each) if isinstance(each, set) else str(each) for each in error.args]
    resource = " ".join([resources[type(error)], *names])
    return Refusal(f"Kafka denies this account the {resource}; {SEE_DOCTOR}")
