"""Runs each baseline over the run's episodes, courses and diagnoses, into `adr_baseline`."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
from threadpoolctl import threadpool_limits

from dst.adr.baselines.case_series import DIAGNOSIS_WINDOWS, CaseSeries
from dst.adr.baselines.ratios import equal_time_rate_ratio, odds_ratio
from dst.adr.sampling import ALL_EPISODES, IDLE_DATABASE_MEGABYTES
from omop_adapter.database import Database, Name
from omop_adapter.progress import step
from omop_adapter.schema.results.baselines import AdrBaseline
from omop_adapter.workers import map_on_cores

MIN_CASES = 3

_COLUMNS = pa.schema(
    field
    for field in AdrBaseline.arrow_schema()
    if field.name not in ("run_id", "drug_name", "reaction_name")
)


# The reactions are shared among the cores, so threads would only contend.
@threadpool_limits.wrap(limits=1, user_api="blas")
def fit_baselines(
    db: Database,
    run_id: int,
    risk_days: int = 30,
    matched_windows: bool = False,
    episodes: str = ALL_EPISODES,
) -> int:
    """Fills `adr_baseline` from the tables of `build_candidates`, and returns its number of rows.

    A risk window runs from a course's first day to `risk_days` after its last. With `matched_windows`, the
    case series is fitted again, as `sccs_matched`, with the onset windows in this run's `adr_signal`.
    The case series is fitted on the table `episodes`; the other methods count everyone.
    """
    _lay_on_line(db, ALL_EPISODES)
    frames = [_reporting_odds_ratios(db, risk_days), _self_controlled_cohort(db, risk_days)]
    if episodes != ALL_EPISODES:
        _lay_on_line(db, episodes)
    with db.memory_limited(IDLE_DATABASE_MEGABYTES):
        frames += _case_series(db, run_id, risk_days, matched_windows)
    tables = [pa.Table.from_pandas(frame, _COLUMNS, nthreads=1) for frame in frames if len(frame)]
    estimates = pa.concat_tables([_COLUMNS.empty_table(), *tables])
    db.upload("work.baseline_estimate", estimates)
    db.insert("results.all_adr_baseline", "baselines/named_estimates", run_id=run_id)
    return estimates.num_rows


def _lay_on_line(db: Database, episodes: str) -> None:
    db.materialize("work.baseline_period", "baselines/periods", episodes=Name(episodes))
    db.materialize("work.baseline_episode", "baselines/episodes", episodes=Name(episodes))


def _reporting_odds_ratios(db: Database, risk_days: int) -> pd.DataFrame:
    counts = db.fetch("baselines/report_counts", risk_days=risk_days, min_cases=MIN_CASES).to_pandas()
    # With no other reaction or no report without the drug, there is nothing to compare with.
    counts = counts[
        (counts["drug_only"] + counts["neither"] > 0) & (counts["reaction_only"] + counts["neither"] > 0)
    ]
    cells = counts[["cases", "drug_only", "reaction_only", "neither"]].to_numpy(float)
    return counts.assign(method="ror", **odds_ratio(cells))


def _self_controlled_cohort(db: Database, risk_days: int) -> pd.DataFrame:
    counts = db.fetch("baselines/before_and_after", risk_days=risk_days, min_cases=MIN_CASES).to_pandas()
    after, before = counts["cases"].to_numpy(float), counts["cases_before"].to_numpy(float)
    return counts.assign(method="scc", **equal_time_rate_ratio(after, before))


def _case_series(db: Database, run_id: int, risk_days: int, matched_windows: bool) -> Iterator[pd.DataFrame]:
    episodes = db.fetch("baselines/line_episodes").to_pandas()
    if episodes.empty:
        return
    reach_days = max(risk_days, DIAGNOSIS_WINDOWS[-1][1])
    if matched_windows:
        onsets = db.fetch("baselines/onset_windows", run_id=run_id).to_pandas().set_index("drug_concept_id")
        reach_days = int(
            max([reach_days, *onsets["onset_end_day"].dropna(), *onsets["days_after_stop"].dropna()])
        )
    causes = db.fetch("baselines/line_causes", reach_days=reach_days).to_pandas()
    series = CaseSeries(db.fetch("baselines/line_periods").to_pandas(), causes, risk_days, MIN_CASES)
    members = db.read("work.reaction").to_pandas()

    def fit(reaction: int, of_reaction: pd.DataFrame) -> list[pd.DataFrame]:
        own = [reaction, *members["concept_id"][members["reaction_concept_id"] == reaction]]
        variants: dict[str, pd.DataFrame | None] = {"sccs": None}
        if matched_windows:
            variants["sccs_matched"] = onsets[onsets["reaction_concept_id"] == reaction]
        return [
            series.fit(of_reaction, own, windows).assign(method=method, reaction_concept_id=reaction)
            for method, windows in variants.items()
        ]

    by_reaction = [each for each in episodes.groupby("reaction_concept_id") if len(each[1]) >= MIN_CASES]
    with step("Fitting the standard methods", total=len(by_reaction)) as advance:
        for frames in map_on_cores(lambda each: fit(*each), by_reaction, advance):
            yield from frames
