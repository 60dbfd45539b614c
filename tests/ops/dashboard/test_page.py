import re
import time
from contextlib import ExitStack

from playwright.sync_api import expect

from ops.broker import free_ports, local_broker
from tests.deployment import Deployment
from tests.models import first_feature_model
from tests.stream.core.desk import payment

MARKUP = "<img src=x onerror=alert(1)>"
# A killed broker may come back only once its old session has run out.
QUICK_RETURN = {"broker.session.timeout.ms": 3000, "broker.heartbeat.interval.ms": 300}


def test_the_page_follows_a_deployment_from_nothing_through_traffic_to_an_outage_and_back(
    start_dashboard, browser, tmp_path
):
    """One story, since each part of it needs what came before, and a broker that may be stopped."""
    (tmp_path / "model.onnx").write_bytes(first_feature_model())
    (port,) = free_ports(1)
    with ExitStack() as stack:
        address, kafka = stack.enter_context(local_broker(tmp_path / "kafka", port, QUICK_RETURN))
        ours = Deployment(address, "shop", tmp_path, stack)
        dashboard, page, faults, fetched = start_dashboard(ours), browser.new_page(), [], []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(dashboard.address)
        notices = page.locator("#notices")
        expect(notices).to_contain_text("No worker has ever run")

        worker = ours.start_worker()
        expect(notices).to_contain_text("No traffic yet")
        _shows_the_books(ours, page)
        _shows_a_run(ours, page)

        ours.stop(worker)
        ours.send("transactions", [payment(f"late{n}") for n in range(7)])
        expect(notices).to_contain_text("No worker is running")
        expect(page.locator("#status")).to_contain_text("Lag: 7 records")

        kafka.kill()
        expect(notices).to_contain_text(re.compile(r"Not live: .*Kafka.* The figures below are \d+ s old"))
        expect(page.locator("main")).to_have_css("filter", "grayscale(1)")
        expect(page.locator("#status")).to_have_text("Not live")
        stack.enter_context(local_broker(tmp_path / "kafka", port, QUICK_RETURN))
        expect(page.locator("#status")).to_contain_text("Lag: 7 records")
        expect(page.locator("main")).to_have_css("filter", "none")

        assert faults == []
        assert all(url.startswith(dashboard.address) for url in fetched)
        ours.stop(dashboard)
        assert dashboard.log.read_text().count("\n") == 1
        expect(notices).to_contain_text("the dashboard's server does not answer")


def _shows_the_books(deployment, page):
    minute = int(time.time()) // 60 * 60
    early = [payment(MARKUP, 1.0, time=minute - 120), payment("missed", time=minute - 120)]
    late = [payment(f"good{n}", time=minute) for n in range(3)]
    deployment.send("transactions", [*early, *late, payment("stray", time=minute + 400 * 86_400)])
    expect(page.locator("#saved")).to_contain_text("No labels yet")
    expect(page.locator("#observed strong")).to_have_text("45 to 50")  # five permits of 16, and one alert
    expect(page.locator("#notices")).to_contain_text(re.compile("No label has come.*future day.*: 1"))
    expect(page.locator("#alerts")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0

    deployment.send("labels", [{**each, "fraud": each in early} for each in early + late])
    cells = page.locator("#confusion strong")
    expect(cells).to_have_text(["1", "0", "1", "3"])
    expect(page.locator("#saved strong")).to_have_text("26 USD")
    expect(page.locator("#profit li")).to_have_text(["Approving everything: -64", "Profit: -38"])
    expect(page.locator("#profit .slot")).to_have_count(3)
    page.locator("#profit .slot").first.click()
    expect(cells).to_have_text(["1", "0", "1", "0"])
    page.select_option("#window", index=2)
    expect(cells).to_have_text(["0", "0", "0", "3"])
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("() => document.documentElement.scrollWidth") == 340


def _shows_a_run(deployment, page):
    deployment.send("transactions", [payment("replayed", 1.0, fraud=False, run="trial")])
    deployment.send("transactions", [payment("older", 1.0, time=1_767_225_600, run="trial")])
    page.select_option("#run", "trial")
    expect(page.locator("#confusion strong")).to_have_text(["0", "1", "0", "0"])
    expect(page.locator("#alerts tbody tr")).to_have_text([re.compile("replayed"), re.compile("older")])
