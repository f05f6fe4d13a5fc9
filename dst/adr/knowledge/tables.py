"""Read pairs from a table of ids, names or codes, OHDSI's reference sets among them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from dst.adr.knowledge.frequencies import parse_frequency
from dst.adr.knowledge.pairs import PairList, Role, Term, prefixed_code, typed_reference, vocabulary_id
from omop_adapter.errors import InputError
from omop_adapter.files.sources import Source
from omop_adapter.files.tabular import Column, Kind, TableFile, read_rows


@dataclass(frozen=True)
class Side:
    """The columns that may name one half of a pair.

    `codes` are columns named after their vocabulary, and `shapes` tell the vocabulary of a bare code.
    """

    word: str
    ids: tuple[str, ...]
    names: tuple[str, ...]
    codes: dict[str, tuple[str, ...]]
    shapes: dict[str, str]

    @property
    def naming_columns(self) -> list[Column]:
        word = self.word
        return [
            Column(f"{word}_concept_id", aliases=self.ids),
            Column(word, aliases=(f"{word}_name", f"{word}_concept_name", *self.names)),
            Column(f"{word}_code", aliases=(f"{word}_concept_code",)),
            *(Column(vocabulary, Kind.DIGITS, aliases) for vocabulary, aliases in self.codes.items()),
        ]

    @property
    def columns(self) -> list[Column]:
        vocabulary = Column(f"{self.word}_vocabulary_id", aliases=(f"{self.word}_vocabulary",))
        return [*self.naming_columns, vocabulary]

    def is_in(self, file: TableFile) -> bool:
        return any(map(file.has, self.naming_columns))

    def term(self, row: dict[str, Any]) -> Term | None:
        concept_id, name = (typed_reference(row[key], key) for key in (f"{self.word}_concept_id", self.word))
        codes = self._codes(row[f"{self.word}_code"], row[f"{self.word}_vocabulary_id"])
        codes += [(each, row[each]) for each in self.codes if row[each]]
        name_as_code = self._codes_by_shape(name) if isinstance(name, str) else []
        return Term.of(concept_id, *codes, name, *name_as_code)

    def _codes(self, code: str | None, vocabulary: str | None) -> list[tuple[str, str]]:
        if code is None:
            return []
        if vocabulary:
            # A data frame adds .0 to whole numbers, which in an ICD code would be part of it.
            known = vocabulary_id(vocabulary)
            return [(known, code.removesuffix(".0") if known in self.codes else code)]
        prefixed = prefixed_code(code)
        if codes := [prefixed] if prefixed else self._codes_by_shape(code):
            return codes
        raise ValueError(f"{self.word}_code needs a {self.word}_vocabulary_id beside it")

    def _codes_by_shape(self, code: str) -> list[tuple[str, str]]:
        return [(vocabulary, code) for vocabulary, shape in self.shapes.items() if re.fullmatch(shape, code)]


DRUG = Side(
    "drug",
    ids=(
        "drug_id",
        "ingredient_concept_id",
        "ingredient_id",
        "exposure_id",
        "target_concept_ids",
        "target_id",
    ),
    names=("ingredient", "ingredient_name", "medicine", "medication", "exposure_name", "target_name"),
    codes={"RxNorm": ("rxcui", "rxnorm_id", "rxnorm_code"), "ATC": ("atc_code",)},
    shapes={"RxNorm": r"\d{1,7}", "NDC": r"\d{11}", "ATC": r"[A-Z]\d\d[A-Z]{2}\d\d"},
)
REACTION = Side(
    "reaction",
    ids=("reaction_id", "condition_concept_id", "outcome_concept_id", "symptom_concept_id", "outcome_id"),
    names=(
        *("adverse_reaction", "adverse_event", "adverse_effect", "side_effect", "adr", "event", "symptom"),
        *("condition", "condition_name", "outcome", "outcome_name"),
    ),
    codes={"SNOMED": ("snomed_code", "snomed_id"), "MedDRA": ("meddra_code", "meddra_id")},
    shapes={
        "SNOMED": r"\d{6,18}",
        "MedDRA": r"10\d{6}",
        "ICD10CM": r"[A-Z]\d\d(\.[0-9A-Z]{1,4})?",
        "ICD9CM": r"\d{3}(\.\d\d?)?",
    },
)
_FREQUENCY = Column("frequency", aliases=("incidence",))
_PERCENT = Column("frequency_percent", aliases=("percent", "percentage"))
_GROUND_TRUTH = Column("ground_truth", Kind.INTEGER)
_EFFECT_SIZE = Column("true_effect_size", Kind.NUMBER, aliases=("target_effect_size",))
COLUMNS = [*DRUG.columns, *REACTION.columns, _FREQUENCY, _PERCENT, _GROUND_TRUTH, _EFFECT_SIZE]

# Reference sets number their own outcome cohorts, from 1 or from 500,000,000. These are not concepts.
_COHORT_IDS = (range(1, 1000), range(500_000_000, 501_000_000))
_COHORT_NAME_PADDING = re.compile(r"^(OMOP|HOI) +| +#?\d$| +including .*", re.IGNORECASE)
_COHORT_NAMES = {"Upper GI": "Upper gastrointestinal bleeding"}


def is_pair_table(source: Source) -> bool:
    try:
        file = TableFile(source, COLUMNS)
        return DRUG.is_in(file) and REACTION.is_in(file)
    except InputError:
        return False


def read_pair_table(file: TableFile, role: Role) -> PairList:
    for side in (DRUG, REACTION):
        if not side.is_in(file):
            raise InputError(
                f"{file.source.name}: the header has no column named {side.word} or {side.word}_concept_id; "
                "the simplest file starts with the line drug,reaction"
            )
    pairs = PairList(file.source.filename, "table")
    has_cohorts = file.has(Column("outcome_id")) and file.has(Column("outcome_name"))
    frequency_at = file.position(_FREQUENCY)
    has_percent_sign = frequency_at is not None and "%" in file.names[frequency_at]
    for place, row in read_rows(file, COLUMNS):
        try:
            drugs, reaction = _drugs(row), _outcome(row) if has_cohorts else REACTION.term(row)
            if not drugs or reaction is None:
                raise ValueError(f"the {'reaction' if drugs else 'drug'} is missing")
            frequency = _frequency(row, has_percent_sign) if role == "leaflet" else None
        except ValueError as error:
            raise InputError(f"{place}: {error}") from None
        for drug in drugs:
            if _is_causal(row) in (None, role == "leaflet"):
                pairs.add(drug, reaction, frequency)
            else:
                pairs.left_out.add((drug, reaction))
    if file.is_workbook and (has_percent_sign or file.has(_PERCENT)):
        _refuse_formatted_percentages(file, pairs)
    return pairs


def _refuse_formatted_percentages(file: TableFile, pairs: PairList) -> None:
    """A cell that shows 5% holds 0.05, and its format cannot be seen here."""
    if 0 < max(filter(None, pairs.frequencies.values()), default=0) <= 0.01:
        raise InputError(
            f"{file.source.name}: no percentage is above 1, so they may be shares formatted as percentages; "
            "save the sheet as CSV UTF-8"
        )


def _drugs(row: dict[str, Any]) -> list[Term]:
    """OHDSI gives a class of drugs as its ingredients' ids with semicolons between."""
    ids = (row["drug_concept_id"] or "").split(";")
    rows = [row | {"drug_concept_id": each.strip(), "drug": None} for each in ids] if len(ids) > 1 else [row]
    return [term for term in map(DRUG.term, rows) if term]


def _outcome(row: dict[str, Any]) -> Term | None:
    term = REACTION.term(row)
    first = term and term.references[0]
    if not (row["reaction"] and isinstance(first, int) and any(first in ids for ids in _COHORT_IDS)):
        return term
    name = _COHORT_NAME_PADDING.sub("", row["reaction"])
    return Term(row["reaction"], (_COHORT_NAMES.get(name, name),))


def _is_causal(row: dict[str, Any]) -> bool | None:
    """What a reference set holds to be true. A plain list does not say."""
    if row[_GROUND_TRUTH.name] is not None:
        return row[_GROUND_TRUTH.name] != 0
    return None if row[_EFFECT_SIZE.name] is None else row[_EFFECT_SIZE.name] != 1


def _frequency(row: dict[str, Any], has_percent_sign: bool) -> float | None:
    percent = row[_PERCENT.name]
    try:
        text = percent or row[_FREQUENCY.name] or ""
        return parse_frequency(text, is_percent=has_percent_sign or percent is not None)
    except ValueError as error:
        raise ValueError(f"frequency {error}") from None
