"""Reads a CDM's new and changed notes, and keeps `results.mention` in step with them."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from omop_adapter.cohorts.persons import Persons, stage_persons
from omop_adapter.database import Database, subquery
from omop_adapter.files.sources import StrPath
from omop_adapter.notes.annotator import MAX_TEXT_CHARACTERS, Annotator
from omop_adapter.notes.changed_terms import record_terms
from omop_adapter.notes.glossary import Glossary
from omop_adapter.notes.reader import DictionaryReader, MedcatReader, Reader
from omop_adapter.notes.term_files import read_terms
from omop_adapter.notes.vocabulary import build_glossary
from omop_adapter.notes.wording import mix
from omop_adapter.progress import step
from omop_adapter.schema.results.notes import Mention
from omop_adapter.standard_concepts import OUR_MARKERS
from omop_adapter.terms.lexicon import Entry

# Patients are taken a page at a time, each with all their notes, so that memory stays flat.
PAGE_BYTES = 80 << 20
# What a note costs beside its text.
ROW_BYTES = 200
BATCH_NOTES = 2_500
# Enough for a page. Given more, DuckDB only holds on to the pages that are done.
DATABASE_MEGABYTES = 600

# When repeated words are a copy; notes/copies.sql combines these.
COPY_LIMITS = {"unique_words": 20, "distinctive_words": 12, "detailed_words": 5, "recent_days": 30}

_HIGHEST_ID = 2**63 - 1
# What the annotator says of a mention. The rest takes the patient's other notes.
_FOUND = pa.schema(each for each in Mention.arrow_schema() if each.name not in ("copied_forward", "affirmed"))

# The first and last person id of a page.
Page = dict[str, int]


class Update(NamedTuple):
    notes_read: int
    has_changed: bool


def read_notes(
    db: Database,
    terms: Iterable[StrPath | Entry] = (),
    medcat: bool | StrPath | None = None,
    persons: Persons = None,
) -> dict[str, int]:
    """Bring `results.mention` up to date with `cdm.note`, and return counts for the summary.

    `terms` adds CSV or OBO files to the vocabulary and the built-in lexicon. `medcat` is the path of a MedCAT
    model pack, or True to build one from the terms. With `persons`, only their notes are read.
    """
    own_terms = _entries(terms)
    glossary = build_glossary(db, own_terms) if db.scalar("notes/has_notes") else Glossary()
    reader = _reader_of(db, glossary, medcat)
    changed_words = record_terms(db, glossary)
    if changed_words and db.count("results.note_read"):
        db.materialize("work.reworded_note", "notes/reworded", changed_words=changed_words)
        db.execute("notes/mark_for_reading")
    with db.memory_limited(DATABASE_MEGABYTES):
        notes_read = update_mentions(db, reader, persons).notes_read
    (totals,) = db.fetch("notes/totals").to_pylist()
    return totals | {
        "notes_read": notes_read,
        "notes_unchanged": totals["notes"] - notes_read,
        "mentions_unlinked": reader.unlinked,
        "names": len(glossary.names),
    }


def open_reader(db: Database, terms: Iterable[StrPath | Entry], medcat: bool | StrPath | None) -> Reader:
    """The reader that `read_notes` would use now, to keep for many calls of `update_mentions`."""
    return _reader_of(db, build_glossary(db, _entries(terms)), medcat)


def update_mentions(db: Database, reader: Reader, persons: Persons = None) -> Update:
    """Read the new and changed notes of some persons or all, and forget those that have gone."""
    reading = {"notes": _readable(db), "reader_id": reader.reader_id}
    stage_persons(db, "work.asked_person", persons)
    db.materialize(
        "work.note_person", "notes/changed_persons", **reading, everyone=persons is None, row_bytes=ROW_BYTES
    )
    # A cluster divides the work itself, so it gets every patient on one page.
    page_bytes = _HIGHEST_ID if db.engine.is_distributed else PAGE_BYTES
    read_page = _read_on_executors if db.engine.is_distributed else _read_here
    pages = db.fetch("notes/pages", page_bytes=page_bytes).to_pydict()
    notes_read = 0
    with step("Reading notes", total=sum(pages["notes"])) as advance:
        for first, last in zip(pages["first_person"], pages["last_person"], strict=True):
            page = {"first": first, "last": last}
            newly_read = read_page(
                db, page | reading | {"max_characters": MAX_TEXT_CHARACTERS}, reader, advance
            )
            db.materialize("work.outdated_note", "notes/outdated", **page)
            if newly_read or db.count("work.outdated_note"):
                _store_page(db, page, reader)
            notes_read += newly_read
    db.execute("notes/keep_checksums")
    return Update(notes_read, has_changed=bool(pages["notes"]))


def count_never_read(db: Database) -> int:
    """How many notes of the persons in `work.subject` are still to be read for the first time."""
    return db.scalar("notes/never_read", notes=_readable(db), max_characters=MAX_TEXT_CHARACTERS)


def _readable(db: Database) -> object:
    return subquery("notes/readable", markers=OUR_MARKERS, results_schema=db.results_schema)


def _entries(terms: Iterable[StrPath | Entry]) -> list[Entry]:
    return [each for term in terms for each in ([term] if isinstance(term, Entry) else read_terms(term))]


def _reader_of(db: Database, glossary: Glossary, medcat: bool | StrPath | None) -> Reader:
    pack = None if isinstance(medcat, bool) else medcat
    return MedcatReader(db, glossary, pack) if medcat else DictionaryReader(glossary)


def _read_here(db: Database, page: dict[str, Any], reader: Reader, advance: Callable[[float], None]) -> int:
    """Make `work.page_note` and `work.found_mention`, and return the number of notes that had to be read."""
    notes = db.fetch("notes/page", **page)
    unread = notes["note_text"].is_valid()
    db.upload("work.page_note", notes.drop_columns("note_text").append_column("unread", unread))
    notes = notes.filter(unread)
    advance(len(unread) - notes.num_rows)
    _find_mentions(db, notes, reader, advance)
    return notes.num_rows


def _read_on_executors(
    db: Database, page: dict[str, Any], reader: Reader, advance: Callable[[float], None]
) -> int:
    """As `_read_here`, but no note and no mention comes to this process."""
    db.materialize("work.page_note", "notes/page_with_texts", page=subquery("notes/page", **page))
    unread = db.scalar("notes/count_unread")
    if unread:
        db.map_batches("work.found_mention", partial(_mentions_in, reader.annotator), _FOUND, "notes/unread")
    else:
        db.upload("work.found_mention", _FOUND.empty_table())
    advance(db.count("work.page_note"))
    return unread


def _find_mentions(db: Database, notes: pa.Table, reader: Reader, advance: Callable[[float], None]) -> None:
    """Make `work.found_mention`. Threads help, as NumPy lets go of the GIL."""
    db.upload("work.found_mention", _FOUND.empty_table())
    if not notes.num_rows:
        return
    batches = notes.combine_chunks().to_batches(BATCH_NOTES)
    with ThreadPoolExecutor(reader.threads) as pool:
        found = pool.map(partial(_mentions_in, reader.annotator), batches)
        for batch, mentions in zip(batches, found, strict=True):
            db.append("work.found_mention", mentions)
            advance(batch.num_rows)
    db.analyze("work.found_mention")


def _mentions_in(annotator: Annotator, notes: pa.RecordBatch) -> pa.Table:
    found = annotator.read(notes["note_text"])
    found = found.rename_columns({"text": "lexical_variant", "start": "start_offset", "end": "end_offset"})
    for column in ("note_key", "note_id", "person_id"):
        found = found.append_column(column, notes[column].take(found["text_index"]))
    ids = mix(*(found[column].to_numpy() for column in ("note_key", "start_offset", "concept_id")))
    return found.append_column("mention_id", pa.array(ids)).select(_FOUND.names)


def _store_page(db: Database, page: Page, reader: Reader) -> None:
    db.execute("notes/forget_outdated", **page)
    db.materialize("work.copied_mention", "notes/copies", **page, **COPY_LIMITS)
    db.execute("notes/revise_copies", **page)
    db.insert("results.mention", "notes/new_mentions")
    provenance = {"reader_id": reader.reader_id, "system": reader.system, "today": date.today()}
    db.insert("results.note_read", "notes/newly_read", **provenance)
