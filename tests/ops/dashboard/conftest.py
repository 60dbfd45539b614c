import json
import os
import re
import shutil
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from playwright.sync_api import expect, sync_playwright

from ops.process import child
from tests.deployment import FRAUDGATE, wait_for

OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


class Dashboard:
    def __init__(self, deployment, **variables):
        self.log = deployment.folder / "dashboard.log"
        command = [FRAUDGATE, "dashboard", "--port", "0"]
        self.process = deployment.stack.enter_context(
            child(command, self.log, deployment.environment | variables)
        )
        self.address = wait_for(lambda: re.search(r"(http://\S+)\n", self.log.read_text()))[1]

    def get(self, path="/state", method="GET", **headers):
        request = Request(self.address + path, headers=headers, method=method)
        try:
            response = build_opener(ProxyHandler({})).open(request, timeout=10)
        except HTTPError as error:
            response = error
        with response:
            return response.status, response.headers, response.read().decode()

    def state(self):
        return json.loads(self.get()[2])


@pytest.fixture
def start_dashboard():
    return Dashboard


@pytest.fixture
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("there is no chromium on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE.split())
