"""How well the methods do on these data: negative controls, and the paper's ablation."""

from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import RunTable


class AdrControl(RunTable, table=True):
    """A negative control: a pair that was supplied as known to be harmless, and is in these data."""

    step: ClassVar[str] = "adr"

    drug_concept_id: int = Field(primary_key=True, description="The ingredient.")
    reaction_concept_id: int = Field(primary_key=True, description="The reaction.")


class AblationScore(RunTable, table=True):
    """How well one of the paper's models tells which reaction an episode is, in patients new to it."""

    step: ClassVar[str] = "evaluation"

    model: str = Field(primary_key=True, description="The model, or the guess of the commonest reaction.")
    episodes: int = Field(description="Episodes tested.")
    accuracy: float = Field(description="Share of them that it got right.")
    accuracy_se: float = Field(description="Its standard error, clustered by patient.")
    precision: float = Field(description="Precision, averaged over reactions.")
    recall: float = Field(description="Recall, averaged over reactions.")
    f1: float = Field(description="F1, averaged over reactions.")


class AblationConfusion(RunTable, table=True):
    """One cell of a model's confusion matrix."""

    step: ClassVar[str] = "evaluation"

    model: str = Field(primary_key=True, description="The model.")
    actual: str = Field(primary_key=True, description="The name of the reaction that was recorded.")
    predicted: str = Field(primary_key=True, description="The name of the one that the model picked.")
    episodes: int = Field(description="How many episodes.")


class AblationCalibration(RunTable, table=True):
    """How often a reaction was the recorded one, where a model gave it about the same probability."""

    step: ClassVar[str] = "evaluation"

    model: str = Field(primary_key=True, description="The model.")
    tenth: int = Field(primary_key=True, description="The tenth of the probability scale, from 0 to 9.")
    predictions: int = Field(description="Pairs of an episode and a reaction with such a probability.")
    predicted: float = Field(description="Their mean probability.")
    observed: float = Field(description="Share of them in which the reaction was the recorded one.")
