import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")


@pytest.mark.timeout(420)
def test_the_wheel_runs_the_demo_in_an_empty_folder_with_only_its_declared_dependencies(tmp_path):
    environment, empty = tmp_path / "environment", tmp_path / "empty"
    empty.mkdir()
    subprocess.run([UV, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, environment], check=True)
    subprocess.run(
        [UV, "pip", "install", "--quiet", "--python", environment, *tmp_path.glob("*.whl")], check=True
    )

    done = subprocess.run([environment / "bin/fraudgate", "demo"], cwd=empty, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "Labels: 36,000 booked" in done.stdout
    assert "Approving everything" in done.stdout
    assert not list(empty.iterdir())
    assert list(environment.rglob("ops/dashboard/**/*.js")), "the pages must be in the wheel"
