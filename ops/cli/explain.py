from pathlib import Path

from pydantic import Field

from ops.cli.command import BaseCommand, Positional
from schemas.refusal import Refusal
from stream.settings import CardIds


class Command(BaseCommand, CardIds):
    """Show an archived decision as it was made, and its label now. It needs no broker."""

    id: Positional[str] = Field(min_length=1, description="The transaction's")
    archive: Path = Field(title="DIR", description="The archive")
    card: str | None = Field(None, description="Its token or number, if several cards share the id")
    model: Path | None = Field(None, description="The model that decided, to show what moved it most")

    def execute(self) -> None:
        from model_build.archive.folder import Archive
        from model_build.explanation import Explanation
        from ops.archive import printout
        from stream.core.model import Model
        from stream.deployment import tokeniser_of

        archive = Archive(self.archive)
        token = self.card and tokeniser_of(self, archive.catalogue.deployment[-1]).token(self.card)
        if self.card and not token:
            raise Refusal("give the card's token, or set FRAUDGATE_CARD_KEY as the workers do")
        explanation = Explanation(archive, self.id, token)
        print(*printout.explanation(explanation), sep="\n")
        if self.model and explanation.decision["probability"] is not None:
            influences = explanation.influences(Model.load(self.model))
            print(*printout.influences(explanation, influences), sep="\n")
