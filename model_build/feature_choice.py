"""Which of a file's columns become features, and of what kind."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Literal

import numpy as np
import polars as pl
from pydantic import ValidationError

from model_build.dataset import Dataset
from schemas.column_map import CURRENT_DECISION, WEIGHT
from schemas.label import Label
from schemas.manifest import Feature
from schemas.refusal import Refusal, first_problem
from schemas.transaction import COORDINATES, PAPER_FLAGS, PAPER_NUMBERS, Transaction
from stream.core.batch import Batch
from stream.core.features import DERIVED, derivable
from stream.core.model import feature_values
from stream.core.tokens import Tokeniser

KNOWN = tuple(dict.fromkeys((*PAPER_NUMBERS, *PAPER_FLAGS, "amount", "category", *DERIVED)))
MOST_FEATURES = 1000
MOST_CATEGORIES = 100
_FEWEST_OF_A_CATEGORY = 5  # a rarer text teaches nothing, and may name a person

_NEVER = {*Transaction.model_fields, *Label.model_fields, WEIGHT, CURRENT_DECISION, *COORDINATES} - {"amount"}
_IDS = r"(?i)|(.*[_ ])?id|index|unnamed: \d+|__unnamed__\d+|__index_level_\d+__"
_FLAG_WORDS = ["true", "false", "yes", "no"]


def candidates(dataset: Dataset, patterns: Sequence[str]) -> list[Feature]:
    """The features to read, all allowing gaps until the rows have been seen."""
    derived = [
        name
        for name in derivable(dataset.names)
        if name not in dataset.names or dataset.frame[name].has_nulls()
    ]
    offered = list(dict.fromkeys([*dataset.names, *derived]))
    names = named_by(patterns, offered) or [name for name in KNOWN if name in offered]
    if not names:
        raise Refusal(
            "no column is a known feature, such as amount or distance_from_home; "
            "name yours with --features (as in 'V*,age'), or map them with --columns"
        )
    if len(names) > MOST_FEATURES:
        raise Refusal(f"--features names {len(names):,} columns; choose at most {MOST_FEATURES:,}")
    return [
        _derived(name, dataset) if name in derived else feature_named(name, dataset.frame[name])
        for name in names
    ]


def named_by(patterns: Sequence[str], offered: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name for pattern in patterns for name in _matches(pattern, offered)))


def _derived(name: str, dataset: Dataset) -> Feature:
    kind: Literal["flag", "number"] = "flag" if name in PAPER_FLAGS else "number"
    return Feature(name=name, kind=kind, gaps=True, derived=True, time_zone=dataset.time_zone)


def feature_named(name: str, cells: pl.Series) -> Feature:
    try:
        return Feature.model_validate({"name": name, "kind": _kind(name, cells), "gaps": True})
    except ValidationError as error:
        raise Refusal(f"--features: {first_problem(error)}") from None


def fitted_to(feature: Feature, batch: Batch) -> Feature:
    """With the categories that these rows have, commonest first; and with gaps only if they have some."""
    if feature.derived:
        return feature
    values = feature_values(batch, feature)
    if feature.kind != "category":
        gaps = np.isnan(values)
        if gaps.all():
            raise Refusal(f"column {feature.name} is blank throughout; name the others with --features")
        return feature.model_copy(update={"gaps": bool(gaps.any())})
    common = Counter(filter(None, values.tolist())).most_common(MOST_CATEGORIES)
    categories = tuple(text for text, count in common if count >= _FEWEST_OF_A_CATEGORY)
    if not categories:
        raise Refusal(f"column {feature.name} is text that hardly repeats; name the others with --features")
    # The model file lists them for anyone to read. A merchant's number is as long as a card's, and no secret.
    if feature.name != "merchant_id" and not all(map(Tokeniser().token, categories)):
        raise Refusal(f"column {feature.name} holds what look like card numbers; leave it out of --features")
    return feature.model_copy(update={"categories": categories})


def _matches(pattern: str, names: Sequence[str]) -> list[str]:
    """An id or an index is a feature only if it is named in full."""
    if pattern in _NEVER:
        raise Refusal(f"{pattern} cannot be a feature; leave it out of --features")
    if pattern in names:
        return [pattern]
    usable = [name for name in names if name not in _NEVER and not re.fullmatch(_IDS, name)]
    if found := [name for name in usable if fnmatchcase(name, pattern)]:
        return found
    like = get_close_matches(pattern.lower(), usable, n=1)
    hint = f"did you mean {like[0]}?" if like else "a column that the column map renames goes by our name"
    raise Refusal(f"--features: no column matches '{pattern}'; {hint}")


def _kind(name: str, cells: pl.Series) -> str:
    """By what most cells hold, so that a stray word among numbers is a bad row and not a category."""
    if name in PAPER_FLAGS or cells.dtype == pl.Boolean:
        return "flag"
    if name in ("category", "merchant_id"):
        return "category"
    if name in KNOWN or cells.dtype.is_numeric():
        return "number"
    if cells.dtype.is_nested():
        raise Refusal(f"column {name} holds lists or objects; leave it out of --features")
    texts = cells.drop_nulls().cast(pl.String).str.strip_chars()
    if 2 * texts.cast(pl.Float64, strict=False).count() >= len(texts):
        return "number"
    return "flag" if texts.str.to_lowercase().is_in(_FLAG_WORDS).all() else "category"
