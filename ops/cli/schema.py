import json
from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from ops.cli.command import BaseCommand, Positional
from ops.json_schemas import json_schemas
from schemas.refusal import Refusal


class Command(BaseCommand):
    """Print the JSON Schema of a message or file, or those of all by name."""

    name: Positional[str | None] = Field(None, description=f"One of {', '.join(json_schemas())}")
    model: Path | None = Field(None, title="MODEL.onnx", description="Add its features to the transaction")
    out: Path | None = Field(None, title="DIR", description="Write NAME.schema.json files here instead")

    def execute(self) -> None:
        from stream.core.model import Model

        schemas = json_schemas(Model.load(self.model).features if self.model else ())
        if self.name and self.name not in schemas:
            raise Refusal(f"there is no schema {self.name}; choose from {', '.join(schemas)}")
        if self.out:
            self._write({self.name: schemas[self.name]} if self.name else schemas, self.out)
        else:
            print(json.dumps(schemas[self.name] if self.name else schemas, indent=2))

    def _write(self, schemas: Mapping[str, object], folder: Path) -> None:
        from model_build.files.output import check_output, whole
        from ops.terminal import notes

        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise Refusal(f"cannot make the folder {folder}: {error.strerror}") from None
        for name, schema in schemas.items():
            path = folder / f"{name}.schema.json"
            check_output(path, self.model)
            with whole(path) as draft:
                draft.write_text(json.dumps(schema, indent=2) + "\n")
            notes.print(f"Wrote {path}")
