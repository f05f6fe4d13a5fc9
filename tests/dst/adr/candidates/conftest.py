import pytest

from dst.adr.candidates import CandidateSettings, build_candidates
from omop_adapter.events import build_events
from tests.support import add_rows, day, rows_of


class Chart:
    """Writes a few patients' records, with dates as day numbers, and reads what is made of them."""

    def __init__(self, db):
        self.db = db
        self.rows = 0
        add_rows(db, "cdm.person", "person_id year_of_birth", *((person, 1970) for person in range(1, 30)))

    def add(self, table, *rows):
        """Each row is a dict of columns, and gets the next id."""
        filled = [{f"{table}_id": self.rows + at, "person_id": 1} | row for at, row in enumerate(rows, 1)]
        self.rows += len(rows)
        add_rows(self.db, f"cdm.{table}", " ".join(filled[0]), *(tuple(row.values()) for row in filled))

    def concepts(self, domain, names):
        columns = "concept_id concept_name domain_id vocabulary_id standard_concept"
        add_rows(
            self.db,
            "cdm.concept",
            columns,
            *((id_, name, domain, "Ours", "S") for id_, name in names.items()),
        )

    def visits(self, *days, length=0, concept=9202, **columns):
        rows = [{"visit_start_date": day(at), "visit_end_date": day(at + length)} for at in days]
        self.add("visit_occurrence", *(row | {"visit_concept_id": concept} | columns for row in rows))
        return self.rows

    def conditions(self, concept, *days, **columns):
        rows = [{"condition_concept_id": concept, "condition_start_date": day(at)} | columns for at in days]
        self.add("condition_occurrence", *rows)

    def drugs(self, concept, *spans, **columns):
        rows = [
            {
                "drug_exposure_start_date": day(start),
                "drug_exposure_end_date": None if end is None else day(end),
            }
            for start, end in spans
        ]
        self.add("drug_exposure", *(row | {"drug_concept_id": concept} | columns for row in rows))

    def labs(self, concept, unit, values, **columns):
        """`values` maps day to value."""
        rows = [{"measurement_date": day(at), "value_as_number": value} for at, value in values.items()]
        shared = {"measurement_concept_id": concept, "unit_source_value": unit} | columns
        self.add("measurement", *(row | shared for row in rows))

    def mention(self, concept, at, domain="Condition"):
        self.add("note", {"note_date": day(at)})
        columns = "mention_id note_id person_id concept_id domain affirmed"
        add_rows(self.db, "results.mention", columns, (self.rows, self.rows, 1, concept, domain, True))

    def build(self, **settings):
        build_events(self.db)
        return build_candidates(self.db, CandidateSettings(**settings))

    def read(self, table, columns):
        rows = rows_of(self.db, f"work.{table}", columns)
        return [
            tuple((cell - day(0)).days if hasattr(cell, "year") else cell for cell in row) for row in rows
        ]

    def episodes(self, columns="reaction_concept_id event_date"):
        return self.read("reaction_episode", columns)


@pytest.fixture
def chart(db):
    return Chart(db)


@pytest.fixture
def duck_chart(duck):
    return Chart(duck)
