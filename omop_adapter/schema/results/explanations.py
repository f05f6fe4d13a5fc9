"""Why each case was scored as it was."""

from datetime import date
from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import ResultView, RunTable


class AdrAssessment(RunTable, table=True):
    """A case's rivals and its Naranjo answers. NULL is unknown, which scores nothing."""

    step: ClassVar[str] = "adr"
    indexes: ClassVar = [["episode_id"]]

    episode_id: int = Field(primary_key=True, description="The episode.")
    drug_concept_id: int = Field(primary_key=True, description="The ingredient.")
    probability_other_drugs: float = Field(description="Probability that another drug caused the episode.")
    rival_drug_name: str | None = Field(description="The likeliest other drug.")
    lab_name: str | None = Field(description="The lab test whose trend fits the reaction.")
    end_inferred: bool | None = Field(description="Whether the last day of the course was inferred.")
    opinions: int = Field(description="Experts' opinions on this very case.")
    opinion_support: float | None = Field(description="Their mean probability that the drug was the cause.")
    earlier_reports: bool | None = Field(description="Naranjo 1: a leaflet lists the reaction.")
    onset_after_drug: bool | None = Field(description="Naranjo 2: the reaction began after the drug.")
    better_on_withdrawal: bool | None = Field(description="Naranjo 3: it ended soon after the drug did.")
    back_on_rechallenge: bool | None = Field(description="Naranjo 4: it came back on a later course.")
    other_causes: bool | None = Field(description="Naranjo 5: a disease or another drug could explain it.")
    similar_before: bool | None = Field(description="Naranjo 9: it occurred on an earlier course.")
    objective_evidence: bool | None = Field(description="Naranjo 10: a lab result confirms it.")
    naranjo_score: int = Field(description="Sum of the answered questions' points.")
    naranjo_unknown: int = Field(description="How many of the ten questions the records cannot answer.")


class AdrExplanation(ResultView):
    """Each case in a few plain sentences."""

    query: ClassVar[str] = "explanation/sentences"
    step: ClassVar[str | None] = "adr"

    run_id: int = Field(description="The run that scored the case.")
    episode_id: int = Field(description="The episode.")
    person_id: int = Field(description="The patient.")
    event_date: date = Field(description="The episode's date.")
    reaction_concept_id: int = Field(description="The reaction.")
    reaction_name: str = Field(description="Its name.")
    drug_concept_id: int = Field(description="The ingredient.")
    drug_name: str = Field(description="Its name.")
    probability: float = Field(description="Probability that the drug caused the episode.")
    naranjo_score: int = Field(description="The Naranjo score, from the questions that could be answered.")
    naranjo_band: str = Field(description="doubtful, possible, probable or definite.")
    explanation: str = Field(
        description="Timing, rivals, lab trend and sources. It names no patient or date."
    )
