"""Gathers what the report and the dashboard show. Every query returns a bounded number of rows."""

from __future__ import annotations

from operator import itemgetter

from omop_adapter.database import Database, Name, subquery
from omop_adapter.errors import InputError
from omop_adapter.record_counts import commonest_reasons, record_totals
from omop_adapter.runs import choice_of_names, published_run, read_rows
from sequela.report.figures.models import CREDIBILITY_BINS
from sequela.report.formats import LIKELY, Row

MOST_SIGNALS = 100
MOST_OTHER_PAIRS = 10
MOST_CASES = 12
MOST_BARS = 15
MOST_FINDINGS = 12
MOST_ARCS = 20
MOST_CONTROLS = 500
MOST_UNMATCHED = 5
CASES_PER_PAIR = 2
# Only the paper's method has a forest to explain, and its run is kept under this name.
PAPER = "paper"


def gather(db: Database, name: str) -> Row:
    """The results published under `name`; a step that has none there is taken from the main run."""
    own = {step: published_run(db, step, name) for step in ("store", "adr")}
    if not any(own.values()):
        advice = choice_of_names(db, *own) or "Run `sequela run` first."
        raise InputError(f"No results are kept under the name {name}. {advice}")
    store, adr = (own[step] or published_run(db, step) for step in own)
    shown = [run_id for run_id in (store, adr) if run_id]
    return {
        "name": name,
        **provenance(db, shown),
        **data_quality(db, store),
        **strata(db, store),
        **reactions(db, adr),
        **_leads(db, adr),
        **network(db, adr),
        **models(db, adr),
    }


def provenance(db: Database, run_ids: list[int]) -> Row:
    """The newest of some runs, the outcome of each of their steps, and how many loads they miss."""
    newest, oldest = max(run_ids, default=None), min(run_ids, default=None)
    steps = db.fetch("report/steps", run_ids=run_ids, newest=newest).to_pylist()
    return {
        "run": run_row(db, newest),
        "steps": {step["step"]: step for step in steps},
        "later_loads": db.scalar("report/later_loads", run_id=oldest),
    }


def run_row(db: Database, run_id: int | None) -> Row | None:
    return next((run for run in db.read("results.run").to_pylist() if run["run_id"] == run_id), None)


def leading_pairs(db: Database, run_id: int | None, signals: bool, most: int) -> list[Row]:
    return db.fetch("report/leading_pairs", run_id=run_id, signals=signals, most=most).to_pylist()


def _rows(db: Database, table: str, run_id: int | None, *order: str) -> list[Row]:
    """A small table's rows. A minus before a column sorts it downwards."""
    rows = read_rows(db, table, run_id)
    keys = [(key.lstrip("-"), "descending" if key[0] == "-" else "ascending") for key in order]
    return (rows.sort_by(keys) if keys else rows).to_pylist()


def data_quality(db: Database, run_id: int | None) -> Row:
    return {
        "records": [row for row in record_totals(db).to_pylist() if row["read"]],
        "reasons": commonest_reasons(db, MOST_FINDINGS),
        "integrity": _rows(db, "integrity_finding", published_run(db, "integrity"), "table_name", "finding"),
        "coverage": _rows(db, "event_coverage", run_id, "-events", "domain"),
        "matrix": next(iter(_rows(db, "store", run_id, "-preferred")), None),
        "findings": _rows(db, "quality_finding", run_id, "-records", "message"),
        "measurements": db.fetch("report/commonest_measurements", run_id=run_id, most=MOST_BARS).to_pylist(),
        "common_events": db.fetch("report/commonest_events", run_id=run_id, most=MOST_BARS).to_pylist(),
    }


def strata(db: Database, run_id: int | None) -> Row:
    return {
        "strata": _rows(db, "stratum", run_id, "stratum_id"),
        "stratum_features": _rows(db, "stratum_feature", run_id, "stratum_id", "rank"),
        "stratum_points": _rows(db, "stratum_point", run_id, "point"),
    }


def reactions(db: Database, run_id: int | None) -> Row:
    return {
        "totals": db.fetch("report/reaction_totals", run_id=run_id).to_pylist()[0],
        "fit": next(iter(_rows(db, "adr_fit", run_id)), None),
        "knowledge": knowledge(db, run_id),
        "other_pairs": leading_pairs(db, run_id, signals=False, most=MOST_OTHER_PAIRS),
        "interactions": db.fetch("report/interactions", run_id=run_id, most=MOST_SIGNALS).to_pylist(),
        "causes": episode_causes(db, run_id, Name("results.all_adr_episode")),
    }


def knowledge(db: Database, run_id: int | None) -> list[Row]:
    """Each source of leaflets, controls or opinions, with the first of its `unmatched` terms."""
    sources = _rows(db, "adr_knowledge", run_id, "role", "source")
    terms = db.fetch("report/unmatched_terms", run_id=run_id, most=MOST_UNMATCHED).to_pylist()
    key = itemgetter("role", "source")
    return [each | {"unmatched": [term for term in terms if key(term) == key(each)]} for each in sources]


def episode_causes(db: Database, run_id: int | None, episodes: object) -> list[Row]:
    """What caused the commonest reactions among `episodes`, which is a table's name or a subquery."""
    return db.fetch("report/episode_causes", run_id=run_id, episodes=episodes, most=MOST_BARS).to_pylist()


def _leads(db: Database, run_id: int | None) -> Row:
    cases = db.fetch(
        "report/leading_cases",
        run_id=run_id,
        explanations=subquery("explanation/sentences", run_id=run_id),
        least_probability=LIKELY,
        per_pair=CASES_PER_PAIR,
        most=MOST_CASES,
    )
    return {
        "signals": leading_pairs(db, run_id, signals=True, most=MOST_SIGNALS),
        "cases": cases.to_pylist(),
        "written": db.scalar("report/written", run_id=run_id),
    }


def network(db: Database, run_id: int | None, reaction: int | None = None) -> Row:
    """The network's best supported arcs, or every arc that was tried into one reaction."""
    return {"arcs": db.fetch("report/arcs", run_id=run_id, reaction=reaction, most=MOST_ARCS).to_pylist()}


def models(db: Database, run_id: int | None) -> Row:
    """The credibility index, the forest's explanations, and the checks on controls and by ablation."""
    evaluation = published_run(db, "evaluation")
    return {
        "credibility": next(iter(_rows(db, "adr_credibility", run_id)), None),
        "credibility_parts": _rows(db, "adr_credibility_part", run_id, "-weight", "part"),
        "credibility_bins": db.fetch("report/credibility", run_id=run_id, bins=CREDIBILITY_BINS).to_pylist(),
        "controls": db.fetch("report/controls", run_id=run_id, most=MOST_CONTROLS).to_pylist(),
        "shap": mean_shap(db, None, run_id) or mean_shap(db, None, published_run(db, "adr", PAPER)),
        "ablation": _rows(db, "ablation_score", evaluation, "accuracy", "model"),
        "confusion": _rows(db, "ablation_confusion", evaluation, "model", "actual", "predicted"),
        "calibration": _rows(db, "ablation_calibration", evaluation, "model", "tenth"),
    }


def mean_shap(db: Database, reaction: int | None, run_id: int | None) -> list[Row]:
    """The features that move the forest most, for one reaction or over all."""
    rows = db.fetch("report/shap", run_id=run_id, reaction=reaction)
    ranked = rows.sort_by([("mean_absolute_shap", "descending"), ("feature", "ascending")])
    return ranked[:MOST_BARS].to_pylist()
