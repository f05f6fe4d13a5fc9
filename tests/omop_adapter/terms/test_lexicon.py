"""The shipped lists, checked against the vocabularies and records in the public data sets."""

import json
import re
import zipfile
from collections import Counter

import pandas as pd
import pytest

from omop_adapter.errors import InputError
from omop_adapter.terms import icd
from omop_adapter.terms.concepts import Concept
from omop_adapter.terms.findings import FindingIndex
from omop_adapter.terms.ingredients import lexicon_drugs
from omop_adapter.terms.lab_kinds import read_lab_kinds
from omop_adapter.terms.lexicon import builtin_auxiliaries, builtin_findings, known_names, read_entries
from omop_adapter.terms.names import name_key, stems

ENTRIES = builtin_findings() + lexicon_drugs()
COLUMNS = ["concept_id", "concept_name", "vocabulary_id", "concept_code"]


def read(file):
    return pd.read_csv(file, dtype=str, keep_default_na=False).rename(columns=str.lower)


@pytest.fixture(scope="module")
def vocabulary(shared_data):
    """Concept id -> name, vocabulary and code, from every real CONCEPT table at hand."""
    with zipfile.ZipFile(shared_data / "omop-synthea27nj" / "Synthea27Nj_5.4.zip") as archive:
        member = next(name for name in archive.namelist() if name.split("/")[-1] == "CONCEPT.csv")
        tables = [read(archive.open(member))]
    tables += [
        read(shared_data / name) for name in ("omop-gibleed/CONCEPT.csv.gz", "omop-synpuf-50/concept.csv.gz")
    ]
    mapped = read(shared_data / "vocab-athena-slices/tutorial-etl/source_to_standard_vocab_map.csv.gz")
    sources = ["source_concept_id", "source_code_description", "source_vocabulary_id", "source_code"]
    tables.append(mapped[sources].set_axis(COLUMNS, axis=1))
    rows = [row for table in tables for row in table[COLUMNS].itertuples(index=False)]
    for file in sorted((shared_data / "cohorts-phenotype-library").rglob("*.json")):
        sets = json.loads(file.read_text(encoding="utf-8"))["ConceptSets"]
        concepts = [item["concept"] for each in sets for item in each["expression"]["items"]]
        rows += [[concept[column.upper()] for column in COLUMNS] for concept in concepts]
    return {int(concept_id): tuple(rest) for concept_id, *rest in rows}


def resembles(entry, name):
    """Shares the first five letters of some word, which a wrong id would not."""
    starts = {stem[:5] for each in entry.names for stem in stems(each)}
    return any(stem[:5] in starts for stem in stems(name))


def test_concept_ids_and_codes_agree_with_real_vocabularies(vocabulary):
    by_code = {(system, code): name for name, system, code in vocabulary.values()}
    checked = [
        (entry, vocabulary[id_][0]) for entry in ENTRIES for id_ in entry.concept_ids if id_ in vocabulary
    ]
    checked += [(entry, by_code[code]) for entry in ENTRIES for code in entry.codes if code in by_code]
    assert len(checked) > 1000
    assert [(entry.name, name) for entry, name in checked if not resembles(entry, name)] == []


def test_an_id_and_a_code_of_one_entry_are_the_same_concept(vocabulary):
    paired = [entry for entry in ENTRIES if entry.codes and len(entry.codes) == len(entry.concept_ids) == 1]
    found = {
        entry: vocabulary[entry.concept_ids[0]][1:] for entry in paired if entry.concept_ids[0] in vocabulary
    }
    assert len(found) > 400
    assert {entry.name: code for entry, code in found.items() if code != entry.codes[0]} == {}


def test_lab_ids_have_the_listed_loinc_codes(vocabulary):
    kinds = read_lab_kinds(None)
    assert [
        (kind.lab, id_) for kind in kinds for id_ in kind.concept_ids if vocabulary[id_][2] not in kind.loinc
    ] == []


def test_snomed_codes_have_valid_check_digits():
    def multiply(a, b):
        """In the dihedral group of order 10, which Verhoeff's scheme uses."""
        return ((a + b) if a < 5 else (a - b)) % 5 + 5 * ((a < 5) != (b < 5))

    def is_valid(code):
        check = 0
        for position, digit in enumerate(map(int, reversed(code))):
            for _ in range(position % 8):
                digit = (1, 5, 7, 6, 2, 8, 3, 0, 9, 4)[digit]
            check = multiply(check, digit)
        return check == 0

    assert is_valid("2363") and not is_valid("2364")
    assert [code for entry in builtin_findings() for _, code in entry.codes if not is_valid(code)] == []


def test_icd_prefixes_begin_real_codes(shared_data):
    maps = pd.concat(read(shared_data / "vocab-phecode" / f"phecode{name}.csv.gz") for name in ("12", "X"))
    codes = set(zip(maps["flag"], maps["icd"], strict=True))
    real = {(f"ICD{flag}", code[:length]) for flag, code in codes for length in range(3, len(code) + 1)}
    prefixes = {prefix for entry in builtin_findings() for prefix in entry.icd_prefixes}
    assert [code for system, code in prefixes if system not in icd.possible_systems(code)] == []
    # Phecodes leave out external causes and a few symptoms, and lag behind new codes.
    assert len(prefixes & real) > 0.95 * len(prefixes)


def test_icd_prefixes_agree_with_how_mimic_mapped_its_diagnoses(shared_data):
    rows = read(shared_data / "omop-mimic-iv-demo" / "condition_occurrence.csv.gz")
    index = FindingIndex(builtin_findings())
    outcomes = Counter()
    for concept_id, code in set(
        zip(rows["condition_concept_id"], rows["condition_source_value"], strict=True)
    ):
        by_id = index.same_as(Concept(int(concept_id)))
        by_code = index.match(Concept(0, source_codes=((None, code),)))
        if by_id and by_id.is_reaction and by_code:
            outcomes[by_id in by_code] += 1
    assert outcomes[True] > 100
    assert outcomes[False] <= 3


def test_no_name_id_or_code_belongs_to_two_findings():
    keys = Counter(key for entry in builtin_findings() for key in {name_key(name) for name in entry.names})
    keys += Counter(key for entry in ENTRIES for key in (*entry.concept_ids, *entry.codes))
    keys += Counter(name_key(entry.name) for entry in lexicon_drugs())
    assert [key for key, count in keys.items() if count > 1] == []


def test_chronic_diagnoses_and_check_up_findings_are_no_reactions():
    index = FindingIndex(builtin_findings())
    names = "Essential hypertension|Osteoarthritis|Sinus tachycardia|Stress|Prediabetes|Chronic low back pain"
    names += (
        "|Viral sinusitis|History of cardiac arrest (situation)|Old myocardial infarction|Seizure disorder"
    )
    assert [
        name for name in names.split("|") if any(e.is_reaction for e in index.match(Concept(1, name)))
    ] == []


def test_known_names_cover_findings_ingredients_and_solvents():
    assert [known_names()[id_] for id_ in (192671, 1118084)] == ["Gastrointestinal hemorrhage", "celecoxib"]
    assert known_names()[967823] in {entry.name for entry in builtin_auxiliaries()}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (",,reaction,5", "needs a name or a concept id"),
        ("Rash,12x,,", "concept_ids must be whole numbers"),
        ("Rash,99999999999999999999,,", "concept_ids must be whole numbers"),
        ("Rash,,symptom,", "kind must be reaction or condition"),
        ("Rash,,,-1", "gap_days must be from 0"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, message):
    file = tmp_path / "mine.csv"
    file.write_text(f"name,concept_ids,kind,gap_days\nNausea,,,\n{row}\n")
    with pytest.raises(InputError, match=re.escape(f"mine.csv, line 3: {message}")):
        read_entries(file, "Condition")
