"""Programs that some tests need, and that are no Python package."""

import os
import shutil
import subprocess

import pytest


def program(name):
    """Its path. Without it a test is skipped, except in CI, where that would hide a gap."""
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
    return path


def promtool(*arguments, text=None):
    command = [program("promtool"), *map(str, arguments)]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
