"""Views that save an analyst the usual joins."""

from datetime import date
from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import ResultView


class ProbableReaction(ResultView):
    """Each case of a signal whose probability is over 0.5. Only those of 0.8 or more are written back."""

    query: ClassVar[str] = "views/probable_reaction"
    step: ClassVar[str | None] = "adr"

    run_id: int = Field(description="The run that scored the case.")
    person_id: int = Field(description="The patient.")
    episode_id: int = Field(description="The episode.")
    event_date: date = Field(description="The episode's date.")
    reaction_concept_id: int = Field(description="The reaction.")
    reaction_name: str = Field(description="Its name.")
    drug_concept_id: int = Field(description="The ingredient.")
    drug_name: str = Field(description="Its name.")
    days_since_start: int | None = Field(
        description="Days from the start of the course to the episode; NULL if that is not dated to the day."
    )
    probability: float = Field(description="Probability that the drug caused it; over a half.")
    belief: float = Field(description="Its lower bound.")
    plausibility: float = Field(description="Its upper bound.")
    listed: bool = Field(description="Whether a leaflet lists the pair.")
    rival_disease_name: str | None = Field(description="The disease that best explains it otherwise.")
    exposure_start_date: date = Field(
        description="First day of the course. It may follow an event_date that is not exact to the day."
    )
    days_since_cycle_start: int | None = Field(
        description="As days_since_start, but from the latest cycle of a drug that is given in cycles."
    )


class VisitValue(ResultView):
    """Each observed cell of the store, with its feature's name and unit."""

    query: ClassVar[str] = "views/visit_value"
    step: ClassVar[str | None] = "store"

    run_id: int = Field(description="The run that built the store.")
    person_id: int = Field(description="The patient.")
    visit_occurrence_id: int = Field(description="The visit.")
    feature_id: int = Field(description="The feature.")
    feature_name: str = Field(description="Its name.")
    domain: str = Field(description="Its family, such as condition, drug or measurement.")
    concept_id: int | None = Field(description="Its concept.")
    statistic: str = Field(description="What the value is, such as a count or a lab's last result.")
    value: float = Field(description="The value.")
    unit: str | None = Field(description="Its unit.")
