"""Why a broker can't be reached. aiokafka only logs the cause, and tries again whatever it was."""

import asyncio
import ssl
from collections.abc import Sequence
from typing import Any, NamedTuple

from aiokafka import errors
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.metadata import MetadataRequest

from schemas.refusal import Refusal
from stream.kafka.connection import Connection

_WRONG_NAME, _UNKNOWN_CA = {62, 64}, {2, 18, 19, 20, 21}  # OpenSSL's X509_V_ERR codes
# What a broker may have wanted, when it hangs up and does not say.
_WANTED = {
    "PLAINTEXT": "that port may need TLS (--security-protocol SSL) or a password (--sasl-username)",
    "SSL": "that port may have no TLS, or need a password (--sasl-username) or a certificate (--tls-cert)",
    "SASL_SSL": "that port may have no TLS (--security-protocol SASL_PLAINTEXT sends passwords without it), "
    "or need a certificate (--tls-cert)",
    "SASL_PLAINTEXT": "that port may need TLS (--security-protocol SASL_SSL)",
}


class Obstacle(NamedTuple):
    refusal: Refusal
    lasting: bool  # else a broker that is restarting would look the same


async def obstacle(connection: Connection, servers: Sequence[str]) -> Obstacle | None:
    """What keeps us from all of these servers. None as soon as one of them lets us in."""
    options = connection.client_options()
    del options["bootstrap_servers"]
    attempts = [asyncio.create_task(_attempt(connection, server, options)) for server in servers]
    found = []
    try:
        for attempt in asyncio.as_completed(attempts):
            if (each := await attempt) is None:
                return None
            found.append(each)
    finally:
        for task in attempts:
            task.cancel()
    return max(found, key=lambda each: each.lasting, default=None)


def unreachable(server: str) -> Refusal:
    return Refusal(f"cannot reach Kafka at {server}; check --broker, or run `fraudgate broker`")


async def _attempt(connection: Connection, server: str, options: dict[str, Any]) -> Obstacle | None:
    ((host, port, _),) = collect_hosts(server)
    try:
        link = await create_conn(host, port, **options)
        try:
            await link.send(MetadataRequest([]))  # a port that wants a password hangs up only now
        finally:
            link.close()
    except (OSError, errors.KafkaError) as error:
        if cause := _rejection(connection, error.__cause__ or error):
            return Obstacle(Refusal(f"Kafka at {server} {cause}"), lasting=True)
        if isinstance(error, ConnectionResetError | ssl.SSLError | errors.KafkaConnectionError):
            cause = f"hung up on a {connection.protocol} connection; {_WANTED[connection.protocol]}"
            return Obstacle(Refusal(f"Kafka at {server} {cause}"), lasting=False)
        return Obstacle(unreachable(server), lasting=False)
    return None


def _rejection(connection: Connection, error: BaseException) -> str | None:
    match error:
        case ssl.SSLCertVerificationError(verify_code=code) if code in _WRONG_NAME:
            return "has a certificate for another host name; use a name that the certificate lists"
        case ssl.SSLCertVerificationError(verify_code=code) if code in _UNKNOWN_CA:
            return "has a certificate from an unknown CA; give that CA's certificate in --tls-ca"
        case ssl.SSLCertVerificationError():
            return f"has a certificate that is not valid ({error.verify_message}); have it replaced"
        case ssl.SSLError(reason=str(reason)) if "CERTIFICATE" in reason or "UNKNOWN_CA" in reason:
            return "wants a valid client certificate from a CA that it trusts; check --tls-cert"
        case errors.SaslAuthenticationFailed():
            return f"rejected the user name or password, under {connection.sasl_mechanism}; check all three"
        case errors.UnsupportedSaslMechanismError():
            return f"does not offer {connection.sasl_mechanism}; choose another --sasl-mechanism"
        case errors.IllegalSaslStateError():
            return "takes no password on that port; use its SASL port, or leave out --sasl-username"
    return None
