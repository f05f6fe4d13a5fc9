"""What was found in notes, and which notes have been read."""

from datetime import date

from sqlmodel import Field

from omop_adapter.schema.base import ResultTable


class Mention(ResultTable, table=True):
    """A finding or drug named in a note. The view `note_nlp` shows the same rows in the CDM's form."""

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
    passage_id: int = Field(description="A hash of its sentence and the two beside it.")
    passage_words: int = Field(description="The number of words in those three.")
    listed: bool = Field(description="Whether it is an item of a list rather than part of a sentence.")


class NoteRead(ResultTable, table=True):
    """A note that has been read, and is not read again while it and the reader stay the same."""

    note_key: int = Field(primary_key=True, description="A hash of the note's id, patient, date and text.")
    note_id: int = Field(description="The note.")
    person_id: int = Field(description="The patient.")
    reader_id: int = Field(description="A hash of the terms, rules and linker that read it.")
    nlp_system: str = Field(description="The name of the linker.")
    nlp_date: date = Field(description="The day it was read.")
