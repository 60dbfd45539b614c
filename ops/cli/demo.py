from pydantic import Field

from ops.cli.command import BaseCommand


class Command(BaseCommand):
    """Start a local Kafka, train a model on generated data, replay a test set through a worker, print the
    report, and stop. It leaves nothing behind but a cache of Kafka's jars."""

    raw: bool = Field(False, description="Use raw payments, from which the worker derives card histories")
    keep: bool = Field(False, description="Then go on with live traffic and the dashboard, until Ctrl-C")

    def execute(self) -> None:
        from ops.demo import run_demo

        run_demo(raw=self.raw, keep=self.keep)
