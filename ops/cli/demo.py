from ops.cli.command import BaseCommand


class Command(BaseCommand):
    """Start a local Kafka, train a model on generated data, replay a test set through a worker, print the
    report, and stop. It leaves nothing behind but a cache of Kafka's jars."""

    def execute(self) -> None:
        from ops.demo import run_demo

        run_demo()
