import socket
from base64 import b64encode
from urllib.parse import urlsplit

from ops.dashboard.server import is_loopback
from tests.deployment import wait_for

TOKEN = "a-long-secret:for-tests"


def test_by_default_only_a_page_opened_as_loopback_can_read_the_books(deployment, start_dashboard):
    dashboard = start_dashboard(deployment)
    address = urlsplit(dashboard.address)

    assert address.hostname == "127.0.0.1"
    for host in (f"localhost:{address.port}", f"[::1]:{address.port}", "127.0.0.1"):
        assert dashboard.get(Host=host)[0] == 200
    for host in ("rebound.example", "localhost.example", "127.0.0.1.example", "localhost:x", "[", ""):
        assert dashboard.get(Host=host)[0] in (400, 403), host
    _, headers, _ = dashboard.get("/", Origin="http://other.example")
    assert not [name for name in headers if name.lower().startswith("access-control")]
    assert headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
    assert dashboard.get(method="POST")[0] == 405
    assert dashboard.get("/..%2Fserver.py")[0] == 404
    assert "change --host or --port" in deployment.refusal("dashboard", "--port", address.port)
    wait_for(lambda: dashboard.state()["status"]["state"] == "unfounded")
    assert deployment.topics() == {}


def test_any_other_address_is_refused_without_a_token(deployment):
    assert "FRAUDGATE_DASHBOARD_TOKEN" in deployment.refusal("dashboard", "--host", "0.0.0.0")
    assert not any(map(is_loopback, ("", "::", "0", "192.0.2.1", "example.com")))


def test_a_token_guards_everything_and_is_never_logged(deployment, start_dashboard):
    dashboard = start_dashboard(deployment, FRAUDGATE_DASHBOARD_TOKEN=TOKEN)

    def basic(password):
        return "Basic " + b64encode(f"anyone:{password}".encode()).decode()

    for wrong in ("", "Bearer", f"Bearer {TOKEN[:-1]}", "Bearer é", "Basic é", basic(""), basic(TOKEN + "x")):
        assert [dashboard.get(path, Authorization=wrong)[0] for path in ("/", "/state")] == [401, 401]
    for right in (f"Bearer {TOKEN}", basic(TOKEN)):
        assert dashboard.get(Authorization=right, Host="books.example")[0] == 200
    with socket.create_connection(("127.0.0.1", urlsplit(dashboard.address).port)) as link:
        link.sendall(f"GET / HTTP/1.1\r\nAuthorization Bearer {TOKEN}\r\n\r\n".encode())
        assert b" 400 " in link.recv(100)
    deployment.stop(dashboard)
    assert dashboard.log.read_text() == f"The dashboard is at {dashboard.address}\n"
