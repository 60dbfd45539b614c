from ops.cli.command import BaseCommand
from schemas.refusal import Refusal
from stream.settings import Place, WorkerSettings

_PARTITIONS = WorkerSettings.model_fields["partitions"]


class Command(BaseCommand, Place):
    """List the topics and ACLs that a deployment needs, and what is missing or wrong. Changes nothing."""

    partitions: int = _PARTITIONS  # type: ignore[assignment]

    def execute(self) -> None:
        import asyncio

        asyncio.run(self._examine())

    async def _examine(self) -> None:
        from ops.doctor import examine
        from ops.doctor_printout import print_findings, print_needs
        from stream.deployment import locate
        from stream.kafka.admin import Admin

        place = self
        try:
            async with Admin.open(self) as admin:
                place = await locate(self, admin)
                findings = await examine(place, admin, self.partitions)
        except Refusal:
            print_needs(place, self.partitions)  # the list is wanted most before there is an account
            raise
        print_needs(place, findings.homes)
        print_findings(findings)
        if findings.faults:
            raise Refusal(f"{len(findings.faults)} missing or wrong; the first: {findings.faults[0]}")
