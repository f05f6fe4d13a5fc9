"""Evidence from outside the records: experts' opinions, and what was made of the leaflet files."""

from datetime import date
from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import ResultTable, RunTable


class ExpertOpinion(ResultTable, table=True):
    """One expert's opinion on a pair or a case. All are kept, and each author's latest counts."""

    opinion_id: int = Field(primary_key=True, description="Counts up in the order of recording.")
    drug_concept_id: int | None = Field(description="The drug, if it was given by id.")
    drug_name: str | None = Field(description="The drug's name or code, used where the id matches nothing.")
    reaction_concept_id: int | None = Field(description="The reaction, if it was given by id.")
    reaction_name: str | None = Field(description="Its name or code, used where the id matches nothing.")
    episode_id: int | None = Field(description="The episode, for an opinion on one case.")
    author: str = Field(description="Who holds the opinion.")
    opinion_date: date = Field(description="When it was given.")
    support: float = Field(description="The author's probability that the drug is the cause, 0 to 1.")
    reliability: float = Field(description="How far to trust it, 0 to 1. The rest is ignorance.")
    comment: str | None = Field(description="The author's reasons.")


class AdrKnowledge(RunTable, table=True):
    """One source of leaflets, controls or opinions, and how much of it applies to these data."""

    step: ClassVar[str] = "adr"

    role: str = Field(primary_key=True, description="leaflet, control or opinion.")
    source: str = Field(primary_key=True, description="The file's name.")
    layout: str = Field(description="How it was read, such as table, SIDER or label text.")
    pairs_read: int = Field(description="Distinct drug-reaction pairs: matched, unmatched or left out.")
    pairs_matched: int = Field(description="Pairs whose drug and reaction are both in these data.")
    pairs_left_out: int = Field(description="Pairs that say nothing for this role, such as on combinations.")


class AdrUnmatchedTerm(RunTable, table=True):
    """A drug, reaction or episode that a source names and this run has no record of."""

    step: ClassVar[str] = "adr"

    role: str = Field(primary_key=True, description="leaflet, control or opinion.")
    source: str = Field(primary_key=True, description="The file's name.")
    kind: str = Field(primary_key=True, description="drug, reaction or episode.")
    term: str = Field(primary_key=True, description="The name, code or id as the source gives it.")
    reason: str = Field(
        description="not recognised (check its spelling); not in these data; or recorded, but not screened."
    )
    pairs: int = Field(description="Pairs that name it.")
    pairs_lost: int = Field(description="Those whose other half is in these data.")
