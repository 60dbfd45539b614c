"""Settings that users keep in a TOML file."""

import tomllib
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from schemas.refusal import Refusal, first_problem

MAX_FILE_BYTES = 1 << 20


class TomlFile(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def load(cls, path: Path | None) -> Self:
        """Read the file, or give the defaults if there is none. Raises `Refusal`."""
        if path is None:
            return cls()
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise Refusal(f"{path} is over 1 MiB; is it the TOML file that you meant?")
            return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except OSError as error:
            raise Refusal(f"cannot read {path}: {error.strerror}") from None
        except ValidationError as error:
            raise Refusal(f"{path}: {first_problem(error)}") from None
        except UnicodeDecodeError:
            raise Refusal(f"{path} is not UTF-8 text; save it as UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise Refusal(f"{path} is not valid TOML: {error}") from None
