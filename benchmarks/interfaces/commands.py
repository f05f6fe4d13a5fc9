"""The features of the command line and of Python, in an order in which each finds what it needs."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import sequela as sq
from benchmarks.interfaces.inputs import SEED, STUDY, Inputs


class Feature(NamedTuple):
    name: str
    command: list[object] | None
    call: Callable[[], object] | None


def features(given: Inputs, out: Path, new_database: Callable[[], str], db: str) -> list[Feature]:
    """They work on `db`, which starts empty, and write under `out`."""
    site, in_db = sq.connect(db), ["--db", db]
    known = {"leaflets": given.leaflets, "controls": given.controls}
    scoring = [*in_db, "--leaflets", given.leaflets, "--controls", given.controls]
    from_fhir, pulled = new_database(), new_database()
    return [
        Feature("help", ["--help"], None),
        Feature("dictionary", ["dictionary"], sq.data_dictionary),
        Feature(
            "simulate",
            ["simulate", "--out", out / "simulated", "--patients", given.patients, "--seed", SEED],
            lambda: sq.simulate(out / "simulated", given.patients, SEED),
        ),
        Feature(
            "load FHIR",
            ["load", given.fhir, "--db", from_fhir],
            lambda: sq.connect(from_fhir).load(given.fhir),
        ),
        Feature(
            "pull FHIR",
            ["pull", given.fhir_url, "--method", "export", "--db", pulled],
            lambda: sq.connect(pulled).pull(given.fhir_url, method="export"),
        ),
        Feature("load OMOP", ["load", given.cdm, *in_db], lambda: site.load(given.cdm)),
        Feature("check", ["check", *in_db], site.check),
        Feature("notes", ["notes", *in_db], site.notes),
        Feature("store", ["store", *in_db], site.build_store),
        Feature(
            "store in daily bins",
            ["store", *in_db, "--no-analyses", "--name", "daily", "--bin-days", 1, "--bins", 30],
            lambda: site.build_store(name="daily", analyses=False, bin_days=1, bins=30),
        ),
        Feature("read the store", None, site.read_store),
        Feature("export the store", None, lambda: site.export_store(out / "store.h5ad")),
        Feature("table one in the database", None, lambda: site.stored().table_one(groupby="Sex: FEMALE")),
        Feature("ranking in the database", None, lambda: site.stored().rank_features_groups("Sex: FEMALE")),
        Feature(
            "opinions", ["opinions", given.opinions, *in_db], lambda: site.import_opinions(given.opinions)
        ),
        Feature("adr", ["adr", *scoring], lambda: site.adr(**known)),
        Feature(
            "adr, the paper's method",
            ["adr", *scoring, "--method", "paper"],
            lambda: site.adr(method="paper", **known),
        ),
        Feature("evaluate", ["evaluate", *in_db, "--out", out], site.evaluate),
        Feature("report", ["report", *in_db, "--out", out], lambda: site.report(out)),
        Feature("read the cases", None, lambda: site.table("adr_case")),
        Feature("Bayesian network", None, site.network),
        Feature(
            "analyze",
            ["analyze", STUDY, *in_db, "--out", out / "study"],
            lambda: site.analyze(STUDY, out=out / "study"),
        ),
        Feature("export", ["export", *in_db, "--out", out / "site"], lambda: site.export(out / "site")),
        Feature(
            "synthesize",
            ["synthesize", out / "site", "--out", out / "pooled"],
            lambda: sq.synthesize(out / "site", out=out / "pooled"),
        ),
        Feature("findings", ["findings", *in_db, "--out", out / "fhir"], lambda: site.findings(out / "fhir")),
        Feature("add a token", ["token", "add", "reader", *in_db], lambda: site.add_token("reader")),
        Feature("retract", ["retract", *in_db], site.retract),
    ]
