"""Sampling the Bayesian network in Sequela against one hill climb in pgmpy, on the same records.

    python -m benchmarks.network [--records N]

Sequela's time covers its SQL counts and all its chains. pgmpy runs twice: with its defaults, and told,
as Sequela is, that arcs only run from drugs and diseases into symptoms. Imports are not timed.
"""

import argparse
import itertools
import time

import numpy as np
import pandas as pd
import pyarrow as pa
from pgmpy.causal_discovery import ExpertKnowledge, HillClimbSearch
from scipy.special import expit

from benchmarks.harness import show
from dst.adr.credibility.network import fit_network
from omop_adapter.database import Database

DRUGS, DISEASES, SYMPTOMS = range(14), range(14, 20), range(20, 30)
Arcs = set[tuple[int, int]]


def planted(records: int) -> tuple[np.ndarray, Arcs]:
    """Diseases lead to drugs; each symptom has two drugs and one disease as its causes."""
    rng = np.random.default_rng(0)
    flags = np.zeros((records, SYMPTOMS.stop), bool)
    flags[:, DISEASES] = rng.random((records, len(DISEASES))) < 0.15
    for drug in DRUGS:
        flags[:, drug] = rng.random(records) < 0.05 + 0.4 * flags[:, rng.choice(DISEASES)]
    arcs = set()
    for symptom in SYMPTOMS:
        causes = [*rng.choice(DRUGS, 2, replace=False).tolist(), int(rng.choice(DISEASES))]
        flags[:, symptom] = rng.random(records) < expit(-3 + flags[:, causes] @ rng.uniform(0.5, 1.5, 3))
        arcs |= {(cause, symptom) for cause in causes}
    return flags, arcs


def ours(flags: np.ndarray) -> tuple[float, Arcs]:
    record, column = np.nonzero(flags)
    symptom, every = column >= SYMPTOMS.start, np.arange(len(flags))
    tables = {
        "day_record": {"record_id": every, "person_id": every},
        "record_reaction": {"record_id": record[symptom], "reaction_concept_id": column[symptom]},
        "record_parent": {
            "record_id": record[~symptom],
            "parent_id": column[~symptom],
            "is_drug": column[~symptom] < DRUGS.stop,
        },
    }
    db = Database(":memory:")
    with db.transaction():
        for name, columns in tables.items():
            db.upload(f"work.{name}", pa.table(columns))
        started = time.process_time()
        fit_network(db, seed=0)
        seconds = time.process_time() - started
        arcs = db.read("work.arc").to_pylist()
    return seconds, {(arc["parent_id"], arc["reaction_concept_id"]) for arc in arcs if arc["in_network"]}


def hill_climb(flags: np.ndarray, into_symptoms_only: bool) -> tuple[float, Arcs]:
    data = pd.DataFrame(flags.astype(int)).rename(columns=str).astype("category")
    allowed = [(str(cause), str(symptom)) for cause in range(SYMPTOMS.start) for symptom in SYMPTOMS]
    forbidden = set(itertools.permutations(data.columns, 2)) - set(allowed)
    search = HillClimbSearch(
        expert_knowledge=ExpertKnowledge(forbidden_edges=forbidden) if into_symptoms_only else None,
        return_type="dag",
        show_progress=False,
    )
    started = time.process_time()
    edges = search.fit(data).causal_graph_.edges()
    return time.process_time() - started, {(int(cause), int(effect)) for cause, effect in edges}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--records", type=int, default=50_000)
    records = parser.parse_args().records
    flags, truth = planted(records)
    runs = {
        "Sequela, MCMC": ours(flags),
        "pgmpy, hill climb": hill_climb(flags, into_symptoms_only=False),
        "pgmpy, arcs into symptoms only": hill_climb(flags, into_symptoms_only=True),
    }
    our_seconds = runs["Sequela, MCMC"][0]
    rows = []
    for name, (seconds, arcs) in runs.items():
        false = sum(max(arc) in SYMPTOMS for arc in arcs - truth)
        rows.append([name, seconds, f"{seconds / our_seconds:.1f}x", len(arcs & truth), false])
    title = f"{records:,} records of {SYMPTOMS.stop} variables, {len(truth)} planted arcs"
    show(title, ["Method", "CPU seconds", "Ratio to Sequela", "Arcs found", "Wrong or reversed"], rows)


if __name__ == "__main__":
    main()
