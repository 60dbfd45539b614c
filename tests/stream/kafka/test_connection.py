import ssl
import subprocess
import sys

import pytest
from aiokafka import errors
from aiokafka.protocol.metadata import MetadataRequest
from pydantic import ValidationError

from schemas.refusal import Refusal
from stream.kafka.connection import Connection, refusal_for

ACCOUNT = {"sasl_username": "app", "sasl_password": "hunter2"}


def test_a_password_means_verified_tls_unless_plaintext_is_named():
    options = Connection(**ACCOUNT).client_options()
    assert options["security_protocol"] == "SASL_SSL"
    assert options["ssl_context"].check_hostname
    assert options["ssl_context"].verify_mode == ssl.CERT_REQUIRED
    assert Connection(**ACCOUNT, security_protocol="SASL_PLAINTEXT").client_options()["ssl_context"] is None


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (ACCOUNT | {"security_protocol": "PLAINTEXT"}, "takes no --sasl-username"),
        (ACCOUNT | {"security_protocol": "SASL_PLAINTEXT", "tls_ca": "ca.pem"}, "takes no --tls-ca"),
        (ACCOUNT | {"sasl_password_file": "file"}, "not both"),
        ({"sasl_password": "hunter2"}, "give --sasl-username"),
        ({"sasl_username": "app"}, "FRAUDGATE_SASL_PASSWORD"),
        ({"security_protocol": "SASL_SSL"}, "needs a --sasl-username"),
        ({"tls_key_password": "hunter2"}, "give --tls-cert"),
        ({"broker": "app:hunter2@localhost:9092"}, "HOST:PORT"),
    ],
)
def test_settings_that_contradict_are_refused_without_the_secret(settings, cause):
    with pytest.raises(ValidationError, match=cause) as refused:
        Connection(**settings)
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"\n", "is empty"), ("é".encode("utf-16"), "not UTF-8")]
)
def test_a_bad_password_file_is_refused_without_its_name(tmp_path, content, cause):
    if content:
        (tmp_path / "hunter2").write_bytes(content)
    with pytest.raises(Refusal, match=cause) as refused:
        Connection(sasl_username="app", sasl_password_file=tmp_path / "hunter2").client_options()
    assert "hunter2" not in str(refused.value)


def test_a_key_store_in_place_of_pem_is_refused(tmp_path):
    (tmp_path / "truststore.jks").write_bytes(b"\xfe\xed\xfe\xed")
    with pytest.raises(Refusal, match="no PEM certificate"):
        Connection(tls_ca=tmp_path / "truststore.jks").client_options()


def test_only_a_denial_is_beyond_retrying():
    wrapped = errors.KafkaError("Unexpected error during batch delivery")
    assert refusal_for(wrapped) is refusal_for(errors.ProducerFenced()) is refusal_for(TimeoutError()) is None
    wrapped.__cause__ = errors.TopicAuthorizationFailedError({"alerts"})
    assert "the topic alerts;" in str(refusal_for(wrapped))


def test_help_does_not_wait_for_aiokafka():
    script = "import sys, ops.cli.doctor; sys.exit('aiokafka' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_aiokafka_still_lacks_the_metadata_version_that_tells_rights():
    assert max(each.API_VERSION for each in MetadataRequest._CLASSES) < 8
