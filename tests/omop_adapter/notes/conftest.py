import pytest

from tests.support import add_rows, day


@pytest.fixture
def add_notes():
    """`add_notes(db, (note_id, person_id, day number, text), ...)`."""

    def add(db, *notes):
        rows = [(id_, person, None if on is None else day(on), text) for id_, person, on, text in notes]
        add_rows(db, "cdm.note", "note_id person_id note_date note_text", *rows)

    return add
