"""What leaves a site."""

import re
import shutil

import duckdb
import numpy as np
import pandas as pd
import pytest

import sequela as sq
from sequela.network import layout

pytestmark = pytest.mark.slow

PAIR = ["drug_code", "reaction_code"]


def read(folder, table):
    return pd.read_csv(folder / f"{table}.csv")


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def with_truth(site, folder):
    """The exported tallies, beside the site's own unhidden counts."""
    codes = site.table("network_term", "network").set_index("concept_id")["code"]
    own = site.table("network_tally", "network")
    own = own.assign(
        drug_code=own["drug_concept_id"].map(codes), reaction_code=own["reaction_concept_id"].map(codes)
    )
    own = own.rename(columns={"band": "band_id", "episodes": "truth"})[[*PAIR, "band_id", "truth"]]
    return read(folder, layout.TALLY).merge(own, how="left").fillna({"truth": 0})


def test_the_specification_describes_every_file_and_column(exports):
    specification = pd.read_csv(exports[0] / "resultsDataModelSpecification.csv")
    assert list(specification) == [
        *(
            "table_name",
            "column_name",
            "data_type",
            "is_required",
            "primary_key",
            "min_cell_count",
            "description",
        )
    ]
    tables = set(specification["table_name"])
    assert {file.stem for file in exports[0].iterdir()} == tables | {"resultsDataModelSpecification"}
    for table, columns in specification.groupby("table_name"):
        rows = read(exports[0], table)
        assert list(rows) == list(columns["column_name"])
        types = dict(zip(columns["column_name"], columns["data_type"], strict=True))
        typed = duckdb.read_csv(exports[0] / f"{table}.csv", header=True, dtype=types)
        assert len(typed.fetchall()) == len(rows)
        assert not rows.duplicated(list(columns["column_name"][columns["primary_key"] == "yes"])).any()
        assert rows[columns["column_name"][columns["is_required"] == "yes"]].notna().all(axis=None)
    assert not specification["data_type"].str.contains("date").any()
    assert not re.search(rb"\d{4}-\d\d-\d\d|person_id", b"".join(contents(exports[0]).values()))


@pytest.mark.parametrize("least", [1, 5, 11])
def test_small_counts_are_hidden_as_ohdsi_does(sites, tmp_path, least):
    cells = with_truth(sites[1], sites[1].export(tmp_path, name="network", min_cell_count=least).folder)
    is_small = cells["truth"].between(1, least - 1)
    assert is_small.any() == (least > 1)
    assert (cells["episodes"] == np.where(is_small, -least, cells["truth"])).all()
    assert cells["observed_baseline_percent"][is_small].isna().all()


def test_hidden_counts_cannot_be_worked_out_from_the_export(sites, exports):
    """Each attack uses the files alone, and is marked against the site's own counts."""
    cells = pd.concat(with_truth(site, folder) for site, folder in zip(sites, exports, strict=True))
    by_pair = cells.assign(is_hidden=cells["episodes"] < 0).groupby(["database_id", *PAIR])
    cells = cells.assign(
        hidden=by_pair["is_hidden"].transform("sum"), total=by_pair["truth"].transform("sum")
    )
    # The attacker is even told the pair's other hidden counts, so that any total would give this one away.
    lone = cells[cells["episodes"] < 0].groupby(["database_id", *PAIR]).sample(1, random_state=0)
    lone = lone.assign(shown=lone["total"] - lone["truth"])
    assert len(lone) >= 200

    def by_whole_totals(row):
        """If shares were exact fractions of the total, only the right total would make them whole."""
        shares = (
            by_pair.get_group((row.database_id, row.drug_code, row.reaction_code))["expected_per_million"]
            / 1e6
        )
        return min(
            range(1, 5), key=lambda guess: ((shares * (row.shown + guess) + 0.5) % 1 - 0.5).abs().sum()
        )

    totals = cells[cells["hidden"] == 0].groupby(["database_id", "reaction_code"])["total"].unique()

    def by_another_drugs_total(row):
        gaps = totals.get((row.database_id, row.reaction_code), np.array([])) - row.shown
        return next((gap for gap in gaps if 1 <= gap <= 4), 0)

    share = lone["expected_per_million"] / 1e6
    guesses = {
        "expected count": (lone["shown"] * share / (1 - share)).round().clip(1, 4),
        "whole totals": [by_whole_totals(row) for row in lone.itertuples()],
        "another drug's total": [by_another_drugs_total(row) for row in lone.itertuples()],
    }
    always_one = (lone["truth"] == 1).mean()
    for attack, guess in guesses.items():
        assert (lone["truth"] == guess).mean() < always_one + 0.1, attack


def test_other_hidden_counts_give_the_same_export(sites, site_files, exports, tmp_path):
    database = shutil.copy(site_files[1].with_suffix(".duckdb"), tmp_path)
    with duckdb.connect(database) as connection:
        (changed,) = connection.execute(
            "UPDATE results.all_network_tally SET episodes = episodes % 4 + 1, observed_at_baseline = 0.5 "
            "WHERE episodes BETWEEN 1 AND 4"
        ).fetchone()
    assert changed > 100
    sq.connect(database).export(tmp_path / "export", name="network", site="South")
    assert contents(tmp_path / "export") == contents(exports[1])


def test_the_drugs_of_a_regimen_are_exported_as_companions(sites, exports):
    exposures = (
        sites[0]
        .table("cdm.drug_exposure")
        .merge(
            sites[0].table("cdm.concept_ancestor"),
            left_on="drug_concept_id",
            right_on="descendant_concept_id",
        )
    )
    takers = exposures.groupby("ancestor_concept_id")["person_id"].agg(set)
    ids = read(exports[0], layout.TERM).set_index("code")["concept_id"]
    close = read(exports[0], layout.COMPANION).query("together_percent >= 70")
    assert len(close) >= 2
    for row in close.itertuples():
        own, other = takers[ids[row.drug_code]], takers[ids[row.other_drug_code]]
        assert len(own & other) / len(own) == pytest.approx(row.together_percent / 100, abs=0.2)


def test_postgresql_exports_the_same_bytes(postgres_server, hospital, site_files, exports, tmp_path):
    site = sq.connect(postgres_server.new_database())
    site.load(site_files[1])
    site.analyze(hospital.folder / "study.toml", out=tmp_path)
    assert contents(site.export(tmp_path / "export", name="network", site="South").folder) == contents(
        exports[1]
    )


def test_a_study_reports_its_reactions_and_leaves_the_main_results_alone(hospital, sites):
    assert 'id="signals"' in (hospital.folder / "report" / "report.html").read_text()
    assert len(sites[0].table("adr_signal", "network")) > 50
    with pytest.raises(sq.InputError, match="No adr results are kept under the name main"):
        sites[0].table("adr_signal")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "No results are kept under the name main"),
        ({"name": "network", "site": "=cmd()"}, "starts with a letter"),
        ({"name": "network", "min_cell_count": 0}, "from 1 to 1,000"),
        ({"name": "network", "min_cell_count": 2.5}, "whole number"),
    ],
)
def test_a_bad_request_is_refused_and_writes_nothing(sites, tmp_path, settings, message):
    with pytest.raises(sq.InputError, match=message):
        sites[0].export(tmp_path / "export", **settings)
    assert not (tmp_path / "export").exists()
