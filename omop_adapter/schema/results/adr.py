"""Signals, cases, the evidence behind them, and the fitted model of what causes each reaction."""

from datetime import date
from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import RunTable


class AdrSignal(RunTable, table=True):
    """Whether an ingredient causes a reaction at all. One that is on no leaflet has `listed` false."""

    step: ClassVar[str] = "adr"

    drug_concept_id: int = Field(primary_key=True, description="The ingredient.")
    drug_name: str = Field(description="Its name.")
    reaction_concept_id: int = Field(primary_key=True, description="The reaction.")
    reaction_name: str = Field(description="Its name.")
    cases: int = Field(description="Episodes while the drug was taken or in its risk window.")
    observed: int | None = Field(description="Episodes in the onset window, as counted; see rate_ratio.")
    expected: float | None = Field(
        description="Episodes that the other causes predict in that window, uncorrected; see rate_ratio."
    )
    rate_ratio: float | None = Field(
        description="Rate in the window over the rate without the drug. It is not observed / expected, as it "
        "also allows for the patients' own rates, the bias in negative controls and courses stopped at the "
        "reaction. For a drug that adds a hazard, it is for days with no flare or hospital stay."
    )
    rate_ratio_lower: float | None = Field(description="Lower end of its 95% interval.")
    rate_ratio_upper: float | None = Field(description="Upper end of its 95% interval.")
    log_bayes_factor: float | None = Field(description="Natural log of the records' support for a cause.")
    belief: float = Field(description="Mass that implies that the drug causes the reaction.")
    plausibility: float = Field(description="Mass that does not rule it out.")
    probability: float = Field(description="Probability that the drug causes the reaction.")
    conflict: float = Field(description="Conflict between the groups of evidence.")
    listed: bool = Field(description="Whether a leaflet lists the pair.")
    is_signal: bool = Field(description="False discoveries held to the chosen rate, diagnostics passed.")
    status: str = Field(description="calibrated, uncalibrated or withheld.")
    reason: str | None = Field(description="Why the estimate is withheld, or what to beware of.")
    onset_start_day: int | None = Field(
        description="First day of the onset window; 0 starts a course or cycle."
    )
    onset_end_day: int | None = Field(description="Its last day; NULL if it lasts while the drug is taken.")
    days_after_stop: int | None = Field(description="How long the window may outlast the last dose.")
    form: str | None = Field(description="Whether the drug adds a hazard, scales the existing one, or both.")
    inseparable_from: str | None = Field(description="Names of causes that the records cannot tell from it.")
    tied_disease_concept_id: int | None = Field(
        description="A disease that nearly always comes with the drug, and takes the rest of its excess."
    )


class AdrEpisode(RunTable, table=True):
    """One episode of a reaction. Its two probabilities and those of its cases sum to 1."""

    step: ClassVar[str] = "adr"
    indexes: ClassVar = [["person_id"], ["episode_id"]]

    episode_id: int = Field(primary_key=True, description="A stable hash.")
    person_id: int = Field(description="The patient.")
    event_date: date = Field(description="The day it began, or the first day on which it may have.")
    precision: str = Field(description="What the date is known to: day, stay, month or year.")
    reaction_concept_id: int = Field(description="The reaction.")
    reaction_name: str = Field(description="Its name.")
    source_table: str = Field(description="The CDM table of its first record.")
    source_id: int | None = Field(description="That record's id.")
    visit_occurrence_id: int | None = Field(description="That record's visit.")
    probability_disease: float = Field(description="Probability that a disease caused it.")
    probability_other: float = Field(description="Probability that neither a drug nor a known disease did.")
    disease_concept_id: int | None = Field(description="The leading rival disease.")
    disease_name: str | None = Field(description="Its name.")


class AdrCase(RunTable, table=True):
    """An episode, and an ingredient that was taken that day or whose risk window covers it."""

    step: ClassVar[str] = "adr"
    indexes: ClassVar = [["person_id"], ["episode_id"], ["drug_concept_id", "reaction_concept_id"]]

    episode_id: int = Field(primary_key=True, description="The episode.")
    person_id: int = Field(description="The patient.")
    event_date: date = Field(description="The episode's date.")
    reaction_concept_id: int = Field(description="The reaction.")
    reaction_name: str = Field(description="Its name.")
    drug_concept_id: int = Field(primary_key=True, description="The ingredient.")
    drug_name: str = Field(description="Its name.")
    drug_exposure_id: int | None = Field(description="The record of the exposure.")
    exposure_start_date: date = Field(description="First day of the course.")
    exposure_end_date: date = Field(description="Its last day.")
    belief: float = Field(description="Mass that implies that this drug caused this episode.")
    plausibility: float = Field(description="Mass that does not rule it out.")
    probability: float = Field(description="Probability that it did.")
    credibility: float | None = Field(description="The credibility index, from 0 to 1.")
    causal_strength: float | None = Field(description="Its part for the arc in the Bayesian network.")
    correlation: float | None = Field(description="Its part that falls when a disease explains the reaction.")
    effect_size: float | None = Field(description="Its part that falls with the number of drugs taken.")
    temporal: float | None = Field(description="Its part for a lab trend that fits the reaction.")
    lab_concept_id: int | None = Field(description="The lab test with that trend.")
    lab_slope: float | None = Field(description="Its change per day.")
    cycle_start_date: date | None = Field(
        description="First day of the course's latest cycle by the episode, from which onset windows count. "
        "NULL in the first cycle, and for the paper's method."
    )


class AdrEvidence(RunTable, table=True):
    """What one source says of a pair. Sources of one group rest on the same records and count once."""

    step: ClassVar[str] = "adr"

    drug_concept_id: int = Field(primary_key=True, description="The ingredient.")
    drug_name: str = Field(description="Its name.")
    reaction_concept_id: int = Field(primary_key=True, description="The reaction.")
    reaction_name: str = Field(description="Its name.")
    source: str = Field(primary_key=True, description="records, leaflet, or expert: and the author.")
    group: str = Field(description="The dependence group: records or leaflet.")
    m_causes: float = Field(description="Mass on: the drug causes the reaction.")
    m_not: float = Field(description="Mass on: it does not.")
    m_unknown: float = Field(description="Mass on either.")


class AdrInteraction(RunTable, table=True):
    """Two ingredients whose harm together is more than each one's alone explains."""

    step: ClassVar[str] = "adr"

    drug_concept_id: int = Field(primary_key=True, description="The ingredient with the lower id.")
    drug_name: str = Field(description="Its name.")
    other_drug_concept_id: int = Field(primary_key=True, description="The other ingredient.")
    other_drug_name: str = Field(description="Its name.")
    reaction_concept_id: int = Field(primary_key=True, description="The reaction.")
    reaction_name: str = Field(description="Its name.")
    cases: int = Field(description="Episodes in the window of joint use.")
    expected: float = Field(
        description="How many of these patients' own episodes would fall there if the two did not interact."
    )
    rate_ratio: float = Field(
        description="Odds of an episode inside against outside the window in the same patients, "
        "over the odds without an interaction. It is not cases / expected."
    )
    rate_ratio_lower: float = Field(description="Lower end of its 95% interval.")
    rate_ratio_upper: float = Field(description="Upper end of its 95% interval.")
    probability: float = Field(description="Probability that the two interact.")
    only_together: bool = Field(description="Whether neither ingredient is a signal alone.")
    is_signal: bool = Field(description="False discoveries held to the chosen rate, diagnostics passed.")


class AdrModel(RunTable, table=True):
    """One term of a reaction's rate, in multiples of the patient's own baseline rate."""

    step: ClassVar[str] = "adr"

    term: int = Field(primary_key=True, description="The term's number.")
    reaction_concept_id: int = Field(description="The reaction.")
    kind: str = Field(
        description="drug, interaction, disease, unrecorded, surgery, procedure, "
        "stay, test, age, calendar, season."
    )
    cause_id: int = Field(description="The ingredient, disease or procedure, or a lab test's hash; else 0.")
    partner_id: int = Field(
        description="A second drug, a drug that marks an unrecorded flare, or 1 for recodes."
    )
    first_day: int = Field(description="First day of the window, counted from the cause's start.")
    last_day: int | None = Field(description="Its last day; NULL for no limit.")
    first_day_after_stop: int = Field(description="First day counted from the cause's end; 0 while it lasts.")
    last_day_after_stop: int = Field(description="Last day counted from the cause's end.")
    added: float = Field(description="Rate added in the window.")
    scaled: float = Field(description="Further rate, per unit of the rate from diseases and background.")
    credited: float = Field(description="Share of the rate credited to the cause; the rest is unexplained.")
    low: float = Field(description="Least multiple of the rate that the evidence credits to the cause.")
    high: float = Field(description="Greatest multiple that the evidence allows.")


class AdrIndication(RunTable, table=True):
    """A disease that the records show an ingredient to be started for."""

    step: ClassVar[str] = "adr"

    drug_concept_id: int = Field(primary_key=True, description="The ingredient.")
    disease_concept_id: int = Field(primary_key=True, description="The disease.")
    share: float = Field(description="Share of the ingredient's courses that follow its diagnosis.")


class AdrRecodedDisease(RunTable, table=True):
    """A disease that is coded again at unrelated visits, so that its repeats are not taken for onsets."""

    step: ClassVar[str] = "adr"

    concept_id: int = Field(primary_key=True, description="The disease.")


class AdrFit(RunTable, table=True):
    """One row that describes the fit."""

    step: ClassVar[str] = "adr"

    episodes: int = Field(description="Reaction episodes.")
    episodes_fitted: int = Field(description="Those dated well enough, and under observation, to learn from.")
    risk_days: int = Field(description="The longest that a risk window could outlast a course.")
    prior: float = Field(description="Estimated share of pairs that are causal.")
    prior_listed: float = Field(description="The same among pairs on a leaflet.")
    prior_unlisted: float = Field(description="The same among pairs that their drug's leaflet leaves out.")
    controls: int = Field(description="Negative controls with enough episodes to estimate.")
    calibrated: bool = Field(description="Whether there were enough of them to calibrate on.")
    null_mean: float = Field(description="Mean log rate ratio where a drug does nothing.")
    null_sd: float = Field(description="Its standard deviation, beyond chance.")
