"""A broker with a listener for each way in and the authorizer on, and its administrator."""

import os
import shlex
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import trustme
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    NewTopic,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from cryptography.hazmat.primitives import serialization

from ops.broker import free_ports, local_broker
from tests.deployment import wait_for

PASSWORD, KEY_PASSWORD = "hunter2-pässword", "key-hunter2"
_LISTENERS = {"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_SSL", "BARE": "SASL_PLAINTEXT", "ASTRAY": "SSL"}
_RESOURCES = {
    "--topic": ResourceType.TOPIC,
    "--group": ResourceType.GROUP,
    "--transactional-id": ResourceType.TRANSACTIONAL_ID,
}


@dataclass
class Secured:
    """Whoever gives no name is the administrator. The account under test is `app`."""

    address: str
    ports: dict
    folder: Path
    admin: AdminClient

    def variables(self, listener, host="localhost", **settings):
        settings = {"broker": f"{host}:{self.ports[listener]}"} | settings
        return {
            f"FRAUDGATE_{name.upper()}": str(self.folder / value)
            if value.endswith((".pem", ".txt"))
            else value
            for name, value in settings.items()
        }

    def account(self, **settings):
        usual = {"tls_ca": "ca.pem", "sasl_username": "app", "sasl_password": PASSWORD}
        return self.variables("SASL", **usual | settings)

    def set_password(self, user, password, mechanism=ScramMechanism.SCRAM_SHA_512):
        change = UserScramCredentialUpsertion(user, ScramCredentialInfo(mechanism, 4096), password.encode())
        self.admin.alter_user_scram_credentials([change])[user].result()

    def create(self, lines):
        """From lines of arguments to kafka-topics.sh."""
        new = [
            NewTopic(name, int(count), config=dict(each.split("=") for each in settings[1::2]))
            for _, name, _, count, *settings in map(shlex.split, lines)
        ]
        for future in self.admin.create_topics(new).values():
            future.result()
        wait_for(lambda: {each.topic for each in new} <= self.admin.list_topics(timeout=20).topics.keys())

    def grant(self, lines, user="app"):
        """From lines of arguments to kafka-acls.sh."""
        for future in self.admin.create_acls(_acls(AclBinding, lines, user)).values():
            future.result()
        wait_for(lambda: self._has(_acls(AclBindingFilter, lines, user)[-1]))

    def revoke(self, line):
        acls = _acls(AclBindingFilter, [line], "app")
        for future in self.admin.delete_acls(acls).values():
            assert future.result()
        wait_for(lambda: not self._has(acls[-1]))

    def _has(self, acl):
        return self.admin.describe_acls(acl).result()


def _acls(kind, lines, user):
    literal, allow = ResourcePatternType.LITERAL, AclPermissionType.ALLOW
    operations = {each.name.replace("_", ""): each for each in AclOperation}
    return [
        kind(_RESOURCES[resource], name, literal, f"User:{user}", "*", operations[operation.upper()], allow)
        for resource, name, *rest in map(shlex.split, lines)
        for operation in rest[1::2]
    ]


def needs(printout):
    """The lines of each section that `fraudgate doctor` prints, by the first word of its title."""
    sections = [section.splitlines() for section in printout.strip().split("\n\n")]
    return {title.split()[0]: [line.strip() for line in lines] for title, *lines in sections}


@contextmanager
def secured_broker(folder):
    _write_secrets(folder)
    port, *others = free_ports(1 + len(_LISTENERS))
    ports = dict(zip(_LISTENERS, others, strict=True))
    with local_broker(folder / "kafka", port, _settings(folder, port, ports), ports) as (address, _):
        admin = AdminClient({"bootstrap.servers": address, "log_level": 0})
        secured = Secured(address, ports | {"PLAINTEXT": port}, folder, admin)
        secured.set_password("app", PASSWORD)
        secured.set_password("app", PASSWORD, ScramMechanism.SCRAM_SHA_256)
        yield secured


def _write_secrets(folder):
    ca, stranger = trustme.CA(), trustme.CA()
    server, client = ca.issue_cert("localhost"), ca.issue_cert("app", common_name="app")
    ca.cert_pem.write_to_path(folder / "ca.pem")
    stranger.cert_pem.write_to_path(folder / "other-ca.pem")
    stranger.issue_cert("app").private_key_and_cert_chain_pem.write_to_path(folder / "stranger.pem")
    client.private_key_and_cert_chain_pem.write_to_path(folder / "client-and-key.pem")
    client.cert_chain_pems[0].write_to_path(folder / "client.pem")
    locked = serialization.BestAvailableEncryption(KEY_PASSWORD.encode())
    (folder / "locked-key.pem").write_bytes(_pkcs8(client, locked))
    (folder / "server.pem").write_bytes(
        _pkcs8(server, serialization.NoEncryption()) + server.cert_chain_pems[0].bytes()
    )
    (folder / "password.txt").write_text(PASSWORD + os.linesep, encoding="utf-8")
    (folder / "key-password.txt").write_bytes(KEY_PASSWORD.encode("utf-8-sig") + b"\r\n")


def _pkcs8(certificate, encryption):
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption)


def _settings(folder, port, ports):
    hosts = dict.fromkeys(ports, "localhost") | {"ASTRAY": "127.0.0.1"}
    advertised = [
        f"PLAINTEXT://127.0.0.1:{port}",
        *(f"{name}://{hosts[name]}:{ports[name]}" for name in ports),
    ]
    protocols = _LISTENERS | {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"}
    module = "org.apache.kafka.common.security"
    plain, scram = (
        f'{module}.plain.PlainLoginModule required user_app="{PASSWORD}";',
        f"{module}.scram.ScramLoginModule required;",
    )
    return {
        "advertised.listeners": ",".join(advertised),
        "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "server.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "ssl.principal.mapping.rules": "RULE:.*CN=([^,]*).*/$1/",
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.sasl.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.sasl.plain.sasl.jaas.config": plain,
        "listener.name.sasl.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.sasl.scram-sha-512.sasl.jaas.config": scram,
        "listener.name.bare.sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.bare.scram-sha-512.sasl.jaas.config": scram,
        # Connections must end for a changed password to matter, and aiokafka never renews one.
        "listener.name.bare.scram-sha-512.connections.max.reauth.ms": 3000,
    }
