"""What was found in notes, and which notes have been read."""

from datetime import date, datetime
from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import ResultTable, ResultView


class Mention(ResultTable, table=True):
    """A finding or drug named in a note. The view `note_nlp` shows the same rows in the CDM's form."""

    indexes: ClassVar = [["person_id"]]

    mention_id: int = Field(primary_key=True, description="A hash of the note's content and the place in it.")
    note_id: int = Field(description="The note.")
    note_key: int = Field(description="The note's row in `note_read`.")
    person_id: int = Field(description="The patient.")
    concept_id: int = Field(description="The concept: the vocabulary's, else a local one.")
    concept_name: str = Field(description="The name of the term that was found.")
    domain: str = Field(description="Condition or Drug.")
    lexical_variant: str = Field(description="The words as the note has them.")
    start_offset: int = Field(description="The number of characters before them.")
    end_offset: int = Field(description="The number of characters up to their end.")
    section: str | None = Field(description="The kind of section that holds them, if it has a known heading.")
    negated: bool = Field(description="Said to be absent or over.")
    historical: bool = Field(description="Said to lie in the past.")
    hypothetical: bool = Field(description="A risk, warning, suspicion or purpose.")
    other_person: bool = Field(description="About someone other than the patient.")
    allergy: bool = Field(description="An entry in an allergy list.")
    copied_forward: bool = Field(description="Would be affirmed, but was copied from an earlier note.")
    affirmed: bool = Field(description="Present, now and in the patient: none of the six flags is set.")
    sentence_id: int = Field(description="A hash of its sentence and section, to recognise copies.")
    sentence_words: int = Field(description="The number of words in its sentence.")
    detailed: bool = Field(description="Whether its sentence holds a number or a time.")
    passage_id: int = Field(description="A hash of its sentence and the two beside it.")
    passage_words: int = Field(description="The number of words in those three.")
    listed: bool = Field(description="Whether it is an item of a list rather than part of a sentence.")


class NoteRead(ResultTable, table=True):
    """A note that has been read, and is not read again while it and the reader stay the same."""

    indexes: ClassVar = [["person_id"]]

    note_key: int = Field(primary_key=True, description="A hash of the note's id, patient, date and text.")
    note_id: int = Field(description="The note.")
    person_id: int = Field(description="The patient.")
    reader_id: int = Field(description="A hash of the rules and linker that read it.")
    nlp_system: str = Field(description="The name of the linker.")
    nlp_date: date = Field(description="The day it was read.")


class NoteChecksum(ResultTable, table=True):
    """A patient's notes as they were when last read. While they match, a run passes the patient over."""

    indexes: ClassVar = [["person_id"]]

    person_id: int = Field(primary_key=True, description="The patient.")
    notes_sum: int = Field(description="A sum of checksums, which differ between engines.")


class NoteTerm(ResultTable, table=True):
    """A name that notes were last searched for. If it changes, notes that may hold it are read again."""

    name: str = Field(primary_key=True, description="The name.")
    meaning: str = Field(description="The concepts that it stood for.")


class NoteNlp(ResultView):
    """Mentions in the form of the CDM's NOTE_NLP table."""

    query: ClassVar[str] = "notes/note_nlp"

    note_nlp_id: int = Field(description="The mention's id.")
    note_id: int = Field(description="The note.")
    section_concept_id: int | None = Field(description="Empty; `term_modifiers` names the section.")
    snippet: str | None = Field(description="Empty, so that notes' sentences stay in the CDM.")
    offset: str = Field(description="The number of characters before the mention.")
    lexical_variant: str = Field(description="The words as the note has them.")
    note_nlp_concept_id: int = Field(description="The concept: the vocabulary's, else a local one.")
    note_nlp_source_concept_id: int | None = Field(description="Empty.")
    nlp_system: str = Field(description="The name of the linker.")
    nlp_date: date = Field(description="The day the note was read.")
    nlp_datetime: datetime | None = Field(description="Empty.")
    term_exists: str = Field(
        description="N if negated, hypothetical, another person's or an allergy; else Y."
    )
    term_temporal: str = Field(description="past if historical or copied forward; else present.")
    term_modifiers: str = Field(description="Every flag and the section, as key=value pairs joined by ;.")
