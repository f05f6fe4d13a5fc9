import random

import pyarrow as pa
import pytest

from omop_adapter.events import build_events
from omop_adapter.local_concepts import register
from omop_adapter.notes import reading
from omop_adapter.notes.reading import read_notes
from omop_adapter.schema.cdm import CDM_TABLES
from omop_adapter.standard_concepts import WRITE_BACK_MARKER
from omop_adapter.terms.lexicon import Entry
from tests.support import add_rows, day, query, rows_of

NAUSEA = 31967
CONCEPT_COLUMNS = "concept_id concept_name domain_id concept_class_id standard_concept"

LONG = "She gets waves of nausea that come on in the car, go on for a while, and ease as she lies down."
MEDIUM = "She has been troubled by nausea whenever she takes her usual tablets."
FILLER = "Seen in the clinic with her usual companion for a routine review."

# Each patient's notes as (day, text, whether its mention is a copy).
HISTORIES = [
    [(0, "Reports nausea.", False), (200, "Reports nausea.", False), (201, "Reports nausea.", False)],
    [(0, "- Nausea", False), (365, "- Rash?No\n- Nausea", True), (730, "- Nausea", True)],
    [(0, "- Nausea", False), (100, "Well.", None), (200, "- Nausea", False)],
    [(0, MEDIUM, False), (90, MEDIUM.upper(), True), (180, "Well.", None), (270, MEDIUM, False)],
    [(0, MEDIUM, False), (1, "Nursing note.", None), (2, MEDIUM, True)],
    [(0, LONG, False), (100, "Well.", None), (900, LONG, True)],
    [(0, "Nausea, rated 6 out of 10.", False), (60, "Nausea, rated 6 out of 10.", True)],
    [(0, f"{FILLER} Has nausea. {FILLER}", False), (60, f"{FILLER} Has nausea. {FILLER}", True)],
    [(0, f"{LONG} {LONG}", False)],
    [(0, "Family history:\n- Nausea", False), (5, "Symptoms:\n- Nausea", False)],
]
NOTES = [
    (100 * person + number, person - 4, on, text)
    for person, history in enumerate(HISTORIES)
    for number, (on, text, _) in enumerate(history)
]
COPIES = {
    (100 * person + number, is_copy)
    for person, history in enumerate(HISTORIES)
    for number, (_, _, is_copy) in enumerate(history)
    if is_copy is not None
}


def copies(db):
    rows = rows_of(db, "results.mention", "concept_id note_id copied_forward")
    return {(note_id, is_copy) for concept_id, note_id, is_copy in rows if concept_id == NAUSEA}


def test_mentions_are_stored_with_counts_and_in_note_nlp_form(db, add_notes):
    add_notes(db, (1, 7, 0, "\U0001f912 Nausea. Denies rash.\nPMH: asthma"), (2, 7, 1, ""), (3, 7, 2, None))
    counts = read_notes(db)

    expected = {"notes": 1, "notes_skipped": 2, "mentions": 3, "affirmed": 1, "negated": 1, "historical": 1}
    assert counts.items() >= expected.items()
    assert db.read("results.note_nlp").schema == CDM_TABLES["note_nlp"].arrow_schema()
    assert rows_of(db, "results.note_nlp", "lexical_variant offset term_exists term_temporal") == [
        ("Nausea", "2", "Y", "present"),
        ("asthma", "28", "Y", "past"),
        ("rash", "17", "N", "present"),
    ]
    assert rows_of(db, "results.note_nlp", "lexical_variant term_modifiers")[1][1] == (
        "negated=false;historical=true;hypothetical=false;other_person=false;allergy=false;"
        "copied_forward=false;section=past history"
    )


def test_copies_are_told_from_recurrences(db, add_notes):
    add_notes(db, *NOTES)
    read_notes(db)
    assert copies(db) == COPIES


@pytest.mark.slow
def test_any_order_of_arrival_on_any_engine_equals_one_reading(db, duck, add_notes, monkeypatch):
    add_notes(duck, *NOTES)
    read_notes(duck)

    monkeypatch.setattr(reading, "PAGE_BYTES", 3000)
    shuffled = random.Random(1).sample(NOTES, len(NOTES))
    for part in (shuffled[::3], shuffled[1::3], shuffled[2::3]):
        add_notes(db, *part)
        assert read_notes(db)["notes_read"] == len(part)
    assert rows_of(db, "results.mention") == rows_of(duck, "results.mention")


def test_changed_and_deleted_notes(db, add_notes):
    add_notes(db, (1, 1, 0, LONG), (2, 1, 9, LONG), (3, 2, 0, "Rash."), (4, 3, 0, "Fever."))
    read_notes(db)
    db.execute(query("DELETE FROM cdm.note WHERE note_id IN (1, 4)"))
    db.execute(query("UPDATE cdm.note SET note_text = 'No rash.' WHERE note_id = 3"))

    assert read_notes(db).items() >= {"notes_read": 1, "notes_unchanged": 1}.items()
    assert rows_of(db, "results.mention", "note_id affirmed") == [(2, True), (3, False)]

    db.execute(query("DELETE FROM cdm.note"))
    assert read_notes(db).items() >= {"notes": 0, "mentions": 0}.items()


def test_a_changed_term_rereads_the_notes_that_may_hold_it(db, add_notes):
    texts = ["Haemozygies.", "H\u00e9mozygy.", "Hemozygy's back.", "Nausea."]
    add_notes(db, *((index, 1, index, text) for index, text in enumerate(texts)))
    read_notes(db)

    assert read_notes(db, [Entry("hemozygy", "Condition", concept_ids=(5,))])["notes_read"] == 3
    assert rows_of(db, "results.mention", "note_id concept_id") == [(0, 5), (1, 5), (2, 5), (3, NAUSEA)]
    read_notes(db)
    assert rows_of(db, "results.mention", "note_id") == [(3,)]


def test_changed_rules_reread_everything(duck, add_notes):
    add_notes(duck, (1, 1, 0, "Nausea."), (2, 1, 1, "Well."))
    read_notes(duck)
    duck.execute(query("UPDATE results.note_read SET reader_id = 0"))
    assert read_notes(duck).items() >= {"notes_read": 2, "mentions": 1}.items()


def test_notes_that_sequela_wrote_are_never_read(db, add_notes):
    add_notes(db, (-1, 1, 0, "Nausea."), (1, 1, 0, "Rash."))
    add_rows(db, "results.written_row", "table_name row_id", ("note", -1), ("observation", 1))
    columns = "note_id person_id note_text note_source_value"
    add_rows(db, "cdm.note", columns, (2, 1, "Fever.", WRITE_BACK_MARKER))
    assert read_notes(db)["notes_skipped"] == 2
    assert rows_of(db, "results.mention", "note_id") == [(1,)]


def test_notes_that_share_an_id_lack_a_date_or_have_extreme_ids(db, add_notes):
    lowest, highest = -(2**63), 2**63 - 1
    add_notes(db, (1, lowest, 0, "Rash."), (1, highest, None, "Fever."), (1, highest, None, "Cough."))
    add_notes(db, (1, lowest, 0, "Rash."))
    assert read_notes(db).items() >= {"notes": 3, "notes_skipped": 1, "affirmed": 3}.items()
    assert rows_of(db, "results.mention", "person_id concept_name") == [
        (lowest, "Rash"),
        (highest, "Cough"),
        (highest, "Fever"),
    ]


def test_the_vocabulary_gives_findings_and_ingredients_without_false_alarms(db, add_notes):
    add_rows(
        db,
        "cdm.concept",
        CONCEPT_COLUMNS,
        (1, "Popliteal cyst", "Condition", "Clinical Finding", "S"),
        (2, "Zorblaxin", "Drug", "Ingredient", "S"),
        (3, "Problem", "Condition", "Clinical Finding", "S"),
        (4, "Water", "Drug", "Ingredient", "S"),
        (5, "Knee x-ray", "Procedure", "Procedure", "S"),
        (6, "Nausea and vomiting", "Condition", "Clinical Finding", "S"),
    )
    synonyms = [(1, "Baker cyst (disorder)", 4180186), (1, "PC", None), (1, "quiste", 4182511)]
    synonyms += [(1, "knee trouble", None), (3, "knee trouble", None)]
    add_rows(db, "cdm.concept_synonym", "concept_id concept_synonym_name language_concept_id", *synonyms)
    text = "Problem: knee trouble, Baker's cyst (quiste), PC knee x-ray. "
    text += "Zorblaxin with water. Nausea and vomiting."
    add_notes(db, (1, 1, 0, text))
    read_notes(db)
    assert rows_of(db, "results.mention", "concept_name domain") == [
        ("Nausea", "Condition"),
        ("Popliteal cyst", "Condition"),
        ("Vomiting", "Condition"),
        ("Zorblaxin", "Drug"),
    ]


def test_a_mention_and_a_coded_condition_share_their_concept(db, add_notes):
    add_rows(db, "cdm.person", "person_id year_of_birth", (1, 1970))
    add_rows(db, "cdm.concept", CONCEPT_COLUMNS, (9, "Epigastric pain", "Condition", "Clinical Finding", "S"))
    codes = {
        "vocabulary_id": ["SNOMED"] * 2,
        "concept_code": ["422587007", "1"],
        "domain_id": ["Condition"] * 2,
    }
    local = register(db, pa.table(codes | {"concept_name": ["Nausea (finding)", "Zorbitis (disorder)"]}))
    add_rows(
        db,
        "cdm.condition_occurrence",
        "condition_occurrence_id person_id condition_concept_id "
        "condition_source_concept_id condition_start_date",
        (1, 1, 9, None, day(0)),
        (2, 1, 0, local[0], day(0)),
        (3, 1, 0, local[1], day(0)),
    )
    add_notes(db, (1, 1, 0, "Queasy, with epigastric pain and zorbitis."))
    read_notes(db)
    build_events(db)
    assert rows_of(db, "work.event", "domain concept_id") == sorted(
        (domain, concept_id) for domain in ("condition", "mention") for concept_id in (9, *local)
    )


def test_a_users_synonym_joins_the_concept_that_its_term_already_has(duck, add_notes, tmp_path):
    path = tmp_path / "terms.csv"
    path.write_text("term,synonyms\nnausea,green about the gills\nbrain zaps,\n")
    add_notes(duck, (1, 1, 0, "Green about the gills, with brain zaps."))
    read_notes(duck, [path])
    (nausea, _), (local, name) = rows_of(duck, "results.mention", "concept_id concept_name")
    assert nausea == NAUSEA
    assert (local, name) in rows_of(duck, "results.local_concept", "concept_id concept_name")
