import subprocess
import sys

import pytest

from ops.cli import COMMANDS, main
from ops.cli.command import parse
from ops.cli.report import Command as Report


def test_each_flag_is_also_a_variable_and_the_flag_wins(monkeypatch):
    for name, value in {"JSON": "true", "PREFIX": "theirs", "BROKER": "127.0.0.1:1"}.items():
        monkeypatch.setenv(f"FRAUDGATE_{name}", value)

    command = parse(Report, "report", ["--prefix", "ours"])

    assert (command.json_, command.prefix, command.broker) == (True, "ours", "127.0.0.1:1")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["worker"], "--model: must be given"),
        (["worker", "--model", "absent.onnx"], "cannot read absent.onnx"),
        (["report", "--broker", "kafka"], "--broker: should be HOST:PORT"),
        (["replay", "rows.csv", "--rate", "0"], "--rate: Input should be greater than 0"),
        (["report", "--jsno"], "unrecognized arguments: --jsno"),
    ],
)
def test_a_mistake_is_one_line(capsys, arguments, message):
    assert main(arguments) == 1

    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_help_imports_nothing_slow():
    modules = ", ".join(f"__import__('ops.cli.{name}')" for name in COMMANDS)
    script = f"import sys; {modules}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()

    assert {f"ops.cli.{name}" for name in COMMANDS} <= set(loaded)
    assert not {"numpy", "polars", "aiokafka", "sklearn"} & set(loaded)
