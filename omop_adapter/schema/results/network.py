"""What `sequela export` draws on. These rows stay at the site: small counts are hidden only on export."""

from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import RunTable
from omop_adapter.schema.results.studies import StudyTable


class NetworkProtocol(RunTable, table=True):
    """One row with the settings that sites must share for their reactions to be pooled."""

    step: ClassVar[str] = "adr"

    settings: str = Field(description="The settings as JSON, with a digest in place of each file.")
    false_discovery_rate: float = Field(description="The share of signals that may be false.")
    persons: int = Field(description="Persons analysed.")


class NetworkTerm(RunTable, table=True):
    """A drug or reaction that other sites can recognise. One with only a local code or text has no row."""

    step: ClassVar[str] = "adr"

    kind: str = Field(primary_key=True, description="drug or reaction.")
    concept_id: int = Field(primary_key=True, description="Its id in these results.")
    code: str = Field(description="Its vocabulary and code, such as RxNorm:161.")
    name: str = Field(description="Its name in the built-in lists or the vocabulary.")
    standard_concept_id: int | None = Field(description="Its id in the OHDSI vocabularies.")


class NetworkPair(RunTable, table=True):
    """What the fit says of a pair, apart from its counts."""

    step: ClassVar[str] = "adr"

    drug_concept_id: int = Field(primary_key=True, description="The ingredient.")
    reaction_concept_id: int = Field(primary_key=True, description="The reaction.")
    patients: int = Field(description="Patients who took the drug and had the reaction, at any time.")
    patient_set: int = Field(description="A hash that is equal for pairs with the same such patients.")
    leaflet: str = Field(description="listed, unlisted, or absent if the drug has no leaflet.")
    negative_control: bool = Field(description="Whether the pair is a negative control.")
    status: str = Field(description="counted, or why its counts say nothing: remedy or unordered.")
    first_day_log_odds: float = Field(description="Log odds that a first-day excess is a reaction.")
    own_share: float = Field(description="Chance that an excess is the drug's and not a rival's.")
    weight: float = Field(description="How much its evidence counts, given rivals and repeated episodes.")
    confounding_sd: float = Field(description="Error in a log ratio where other causes make up the rate.")
    inseparable: bool = Field(description="Whether the records cannot tell the drug from another cause.")


class NetworkTally(RunTable, table=True):
    """A pair's episodes in one band of time. The bands do not overlap, and give the pair's likelihood."""

    step: ClassVar[str] = "adr"

    drug_concept_id: int = Field(primary_key=True, description="The ingredient.")
    reaction_concept_id: int = Field(primary_key=True, description="The reaction.")
    band: int = Field(primary_key=True, description="The band's number. An empty band has no row.")
    episodes: int = Field(description="Episodes in it.")
    observed_at_baseline: float = Field(description="The same, each over the rate that other causes give it.")
    expected: float = Field(description="Episodes that the other causes predict there.")
    expected_at_baseline: float = Field(description="Episodes that the patients' own rates alone predict.")


class NetworkCompanion(RunTable, table=True):
    """A drug, and another that is often started within days of it."""

    step: ClassVar[str] = "adr"

    drug_concept_id: int = Field(primary_key=True, description="The ingredient.")
    other_drug_concept_id: int = Field(primary_key=True, description="The ingredient that comes with it.")
    share: float = Field(description="The share of its starts that come with the other.")
    starts: int = Field(description="The number of those starts.")


class StudyProtocol(StudyTable, table=True):
    """One row with the data settings and steps that sites must share for their effects to be pooled."""

    settings: str = Field(description="The data settings, steps and cohorts, as JSON.")


class StudyEffect(StudyTable, table=True):
    """One effect that a study's regression or causal step estimated."""

    step_number: int = Field(primary_key=True, description="The step.")
    step_title: str = Field(description="Its title, or else its function.")
    term: str = Field(primary_key=True, description="The covariate or treatment.")
    measure: str = Field(description="hazard, odds, rate or time ratio; difference; or coefficient.")
    estimate: float = Field(description="The estimate; for a ratio, its natural log.")
    standard_error: float = Field(description="Its standard error.")
    fewest_patients: int = Field(description="Patients in the smallest cell of the term by the outcome.")
    is_declared: bool = Field(description="Whether the study file names the term's columns.")
