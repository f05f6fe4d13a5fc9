"""Standard pharmacovigilance estimates, reported beside Sequela's own."""

from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import RunTable


class AdrBaseline(RunTable, table=True):
    """One standard method's estimate for an ingredient and a reaction. None is calibrated."""

    step: ClassVar[str] = "adr"

    method: str = Field(
        primary_key=True,
        description="ror (reporting odds ratio), scc (self-controlled cohort), sccs (multi-drug "
        "self-controlled case series), or sccs_matched (the same with the onset windows of adr_signal).",
    )
    drug_concept_id: int = Field(primary_key=True, description="The ingredient.")
    drug_name: str | None = Field(description="Its name.")
    reaction_concept_id: int = Field(primary_key=True, description="The reaction.")
    reaction_name: str | None = Field(description="Its name.")
    cases: int = Field(description="Episodes in the method's risk window.")
    estimate: float = Field(description="The odds ratio for ror, and the rate ratio for the others.")
    estimate_lower: float = Field(description="The lower end of its 95% interval.")
    estimate_upper: float | None = Field(description="The upper end; empty where there is none.")
    z_score: float = Field(description="The distance from no effect, in standard errors.")
