"""The Bayesian network, the credibility index, and the random forest's explanations."""

from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import RunTable


class AdrArc(RunTable, table=True):
    """A drug or disease that was tried as a parent of a reaction in the Bayesian network."""

    step: ClassVar[str] = "adr"

    reaction_concept_id: int = Field(primary_key=True, description="The reaction.")
    reaction_name: str = Field(description="Its name.")
    parent_concept_id: int = Field(primary_key=True, description="The ingredient or condition.")
    parent_name: str = Field(description="Its name.")
    parent_kind: str = Field(primary_key=True, description="drug or disease.")
    strength: float = Field(description="Share of the sampled networks that hold the arc.")
    r_hat: float = Field(description="Split R-hat of the arc over the chains; near 1 when they agree.")
    converged: bool = Field(description="Whether the chains agreed on every arc into this reaction.")
    slot: int = Field(description="The bit that stands for this parent in adr_network_cell.pattern.")
    in_network: bool = Field(description="Whether the strength is above one half.")
    chi_square: float = Field(description="Pearson's chi-square of parent against reaction.")
    p_value: float = Field(description="Its p-value.")
    joint_records: int = Field(description="Patient-days with both the parent and the reaction.")
    parent_records: int = Field(description="Patient-days with the parent.")
    reaction_records: int = Field(description="Patient-days on which the reaction began.")
    records: int = Field(description="All patient-days that the network learned from.")


class AdrNetworkCell(RunTable, table=True):
    """The counts behind one column of a reaction's conditional probability table."""

    step: ClassVar[str] = "adr"

    reaction_concept_id: int = Field(primary_key=True, description="The reaction.")
    pattern: int = Field(primary_key=True, description="The parents present, as bits; see adr_arc.slot.")
    records: int = Field(description="Patient-days with exactly these of the reaction's parents.")
    cases: int = Field(description="Those on which the reaction began.")


class AdrCredibility(RunTable, table=True):
    """One row that describes the credibility index."""

    step: ClassVar[str] = "adr"

    cases: int = Field(description="Cases that it was fitted on.")
    explained_variance: float | None = Field(
        description="Share of the parts' variance in the first component; NULL if none could be fitted."
    )
    low_zone_limit: float | None = Field(description="First quartile of the index; below it is the low zone.")


class AdrCredibilityPart(RunTable, table=True):
    """One of the four parts of the credibility index."""

    step: ClassVar[str] = "adr"

    part: str = Field(primary_key=True, description="causal_strength, correlation, effect_size or temporal.")
    loading: float | None = Field(description="Its loading on the first principal component.")
    weight: float = Field(description="Its weight in the index. The four sum to 1.")


class AdrShap(RunTable, table=True):
    """How much a feature moves the random forest of the paper method, for one reaction or for all."""

    step: ClassVar[str] = "adr"

    reaction_concept_id: int | None = Field(primary_key=True, description="The reaction; NULL for all.")
    reaction_name: str | None = Field(description="Its name.")
    feature: str = Field(primary_key=True, description="The feature.")
    cases: int = Field(description="Cases explained.")
    mean_absolute_shap: float = Field(description="Mean size of its SHAP value.")
    mean_shap: float = Field(description="Mean of its SHAP value.")


class AdrCaseShap(RunTable, table=True):
    """One feature's share in the forest's probability for one case. Base and shares add up to it."""

    step: ClassVar[str] = "adr"

    episode_id: int = Field(primary_key=True, description="The episode.")
    person_id: int = Field(description="The patient.")
    drug_concept_id: int = Field(primary_key=True, description="The ingredient.")
    drug_name: str = Field(description="Its name.")
    reaction_concept_id: int = Field(description="The reaction.")
    reaction_name: str = Field(description="Its name.")
    feature: str = Field(primary_key=True, description="The feature.")
    feature_value: float | None = Field(description="The feature's value in this case.")
    shap: float = Field(description="Its SHAP value.")
    base_value: float = Field(description="The forest's probability before any feature is known.")
    forest_probability: float = Field(description="The forest's probability for the case.")
