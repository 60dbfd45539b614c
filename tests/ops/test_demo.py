import json
import os
import re
import signal
import subprocess
import time
import uuid
from contextlib import suppress
from datetime import datetime
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest

from ops.demo_traffic import _payments
from tests.deployment import FRAUDGATE, wait_for


class Demo:
    """In an empty folder, with its own temporary one, and a mark that all its descendants inherit."""

    def __init__(self, folder, *flags):
        self.here, self.temporary, self.log = folder / "here", folder / "temporary", folder / "log"
        self.here.mkdir()
        self.temporary.mkdir()
        self.mark = uuid.uuid4().hex
        environment = os.environ | {"TMPDIR": str(self.temporary), "DEMO_MARK": self.mark}
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [FRAUDGATE, "demo", *flags],
                cwd=self.here,
                env=environment,
                stdout=log,
                stderr=log,
                process_group=0,
            )

    def says(self, pattern):
        def found():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(pattern, self.log.read_text())

        return wait_for(found, 150)

    def descendants(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("DEMO_MARK") == self.mark:
                    found.append(process)
        return found

    def ends_cleanly(self, status):
        assert self.process.wait(150) == status, self.log.read_text()
        wait_for(lambda: not self.descendants(), 2)
        assert [*self.here.iterdir(), *self.temporary.iterdir()] == []
        assert "Traceback" not in self.log.read_text()


@pytest.fixture
def start(tmp_path):
    started = []
    yield lambda *flags: started.append(Demo(tmp_path, *flags)) or started[0]
    started[0].process.terminate()
    started[0].process.wait(60)


def test_a_kept_demo_shows_current_traffic_with_late_labels_until_ctrl_c(start):
    demo = start("--keep")
    address = demo.says(r"dashboard is at (\S+)\n")[1]
    begun = time.time()

    def current():
        with build_opener(ProxyHandler({})).open(f"{address}/state") as response:
            view = json.load(response)["view"]
        newest = view and view["run"] == "" and view["alerts"] and view["alerts"][0]["time"]
        return (
            newest
            and datetime.fromisoformat(newest).timestamp() > begun
            and view["report"]["alerts"] > 2500
            and view
        )

    view = wait_for(current)
    assert 0 < view["report"]["labels"]["booked"] < view["report"]["transactions"]
    assert view["drift"][0]["drifted"] == []
    assert "Labels: 36,000 booked" in demo.log.read_text()
    os.killpg(demo.process.pid, signal.SIGINT)
    demo.ends_cleanly(0)


@pytest.mark.parametrize(
    ("running", "number"),
    [("kafka.tools.StorageTool", signal.SIGINT), ("kafka.Kafka", signal.SIGTERM)],
)
def test_a_demo_that_is_stopped_leaves_no_process_and_no_folder(start, running, number):
    demo = start()

    def reached():
        with suppress(psutil.Error):
            return any(running in each.cmdline() for each in demo.descendants())

    wait_for(reached)
    demo.process.send_signal(number)
    demo.ends_cleanly(130)


def test_raw_payments_are_moved_to_today_by_whole_days(tmp_path):
    (tmp_path / "raw.csv").write_text("time\n2026-01-01T05:00:00+0000\n2026-03-31T06:00:00+0000\n")

    first, last = (row["time"] for row in _payments(tmp_path / "raw.csv"))

    assert first < time.time() < last
    assert (first % 86_400, last - first) == (5 * 3600, 89 * 86_400 + 3600)
