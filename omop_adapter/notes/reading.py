"""Reads a CDM's new and changed notes, and keeps `results.mention` in step with them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import date
from itertools import pairwise

import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.files.sources import StrPath
from omop_adapter.notes.annotator import Annotator
from omop_adapter.notes.changed_terms import record_terms
from omop_adapter.notes.glossary import Glossary
from omop_adapter.notes.reader import DictionaryReader, MedcatReader, Reader
from omop_adapter.notes.term_files import read_terms
from omop_adapter.notes.vocabulary import build_glossary
from omop_adapter.notes.wording import mix
from omop_adapter.progress import step
from omop_adapter.schema.results.notes import Mention
from omop_adapter.standard_concepts import WRITE_BACK_MARKER
from omop_adapter.terms.lexicon import Entry

# Patients are taken a page at a time, each with all their notes, so that memory stays flat.
PAGE_NOTES = 50_000
BATCH_NOTES = 2_500

# When repeated words are a copy; notes/copies.sql combines these.
COPY_LIMITS = {"unique_words": 20, "distinctive_words": 12, "detailed_words": 5, "recent_days": 30}

_LOWEST_ID, _HIGHEST_ID = -(2**63), 2**63 - 1
# What the annotator says of a mention. The rest takes the patient's other notes.
_FOUND = pa.schema(each for each in Mention.arrow_schema() if each.name not in ("copied_forward", "affirmed"))


def read_notes(
    db: Database, terms: Iterable[StrPath | Entry] = (), medcat: bool | StrPath | None = None
) -> dict[str, int]:
    """Bring `results.mention` up to date with `cdm.note`, and return counts for the summary.

    `terms` adds CSV or OBO files to the vocabulary and the built-in lexicon. `medcat` is the path of a MedCAT
    model pack, or True to build one from the terms.
    """
    own_terms = [each for term in terms for each in ([term] if isinstance(term, Entry) else read_terms(term))]
    pages = db.fetch("notes/pages", page_notes=PAGE_NOTES).to_pydict()
    glossary = build_glossary(db, own_terms) if pages["notes"] else Glossary()
    pack = None if isinstance(medcat, bool) else medcat
    reader = MedcatReader(db, glossary, pack) if medcat else DictionaryReader(glossary)
    changed_words = record_terms(db, glossary)

    notes_read = 0
    edges = [_LOWEST_ID - 1, *pages["last_person"][:-1], _HIGHEST_ID]
    with step("Reading notes", total=sum(pages["notes"])) as advance:
        for previous_last, last in pairwise(edges):
            persons = {"first": previous_last + 1, "last": last}
            db.materialize(
                "work.page_note",
                "notes/page",
                **persons,
                reader_id=reader.reader_id,
                changed_words=changed_words,
                marker=WRITE_BACK_MARKER,
                results_schema=db.results_schema,
            )
            db.materialize("work.outdated_note", "notes/outdated", **persons)
            unread = _update_page(db, reader, persons, advance)
            notes_read += unread
            advance(db.count("work.page_note") - unread)
    db.drop("work.page_note")
    (totals,) = db.fetch("notes/totals").to_pylist()
    return totals | {
        "notes_read": notes_read,
        "notes_unchanged": totals["notes"] - notes_read,
        "mentions_unlinked": reader.unlinked,
        "names": len(glossary.names),
    }


def _update_page(
    db: Database,
    reader: Reader,
    persons: dict[str, int],
    advance: Callable[[float], None],
) -> int:
    """Replace the mentions of one page's outdated and unread notes; return the number of notes read."""
    unread = db.scalar("notes/unread_count")
    if not unread and not db.count("work.outdated_note"):
        return 0
    db.execute("notes/forget_outdated", **persons)
    db.upload("work.found_mention", _FOUND.empty_table())
    for note_count, mentions in _annotated(db.stream("notes/unread", BATCH_NOTES), reader):
        db.append("work.found_mention", mentions)
        advance(note_count)
    db.analyze("work.found_mention")
    db.materialize("work.copied_mention", "notes/copies", **persons, **COPY_LIMITS)
    db.execute("notes/revise_copies", **persons)
    db.insert("results.mention", "notes/new_mentions")
    db.insert(
        "results.note_read",
        "notes/newly_read",
        reader_id=reader.reader_id,
        system=reader.system,
        today=date.today(),
    )
    return unread


def _annotated(batches: Iterable[pa.RecordBatch], reader: Reader) -> Iterator[tuple[int, pa.Table]]:
    """Each batch's size and mentions. Threads work a few batches ahead, as NumPy lets go of the GIL."""
    with ThreadPoolExecutor(reader.threads) as pool:
        pending: deque[tuple[int, Future[pa.Table]]] = deque()
        for notes in batches:
            pending.append((notes.num_rows, pool.submit(_mentions_in, notes, reader.annotator)))
            if len(pending) > reader.threads:
                note_count, mentions = pending.popleft()
                yield note_count, mentions.result()
        yield from ((note_count, mentions.result()) for note_count, mentions in pending)


def _mentions_in(notes: pa.RecordBatch, annotator: Annotator) -> pa.Table:
    found = annotator.read(notes["note_text"])
    found = found.rename_columns({"text": "lexical_variant", "start": "start_offset", "end": "end_offset"})
    for column in ("note_key", "note_id", "person_id"):
        found = found.append_column(column, notes[column].take(found["text_index"]))
    ids = mix(*(found[column].to_numpy() for column in ("note_key", "start_offset", "concept_id")))
    return found.append_column("mention_id", pa.array(ids)).select(_FOUND.names)
