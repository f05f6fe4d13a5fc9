"""Pooling exports, as they arrive from sites."""

import re
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from typer.testing import CliRunner

import sequela as sq
from dst.adr.synthesis.fusion import INSEPARABLE
from sequela.cli import app
from sequela.network.page import render_synthesis
from sequela.network.sheets import read_text, write_sheet
from sequela.simulator.scoring import average_precision, mark_signals
from sequela.simulator.truth import PAIR

pytestmark = pytest.mark.slow


def edit(file, change):
    change(pd.read_csv(file, dtype=str, keep_default_na=False)).to_csv(file, index=False)


def same(result, pooled):
    pd.testing.assert_frame_equal(result.signals, pooled.signals)


def test_planted_pairs_are_found(hospital, pooled):
    signals = pooled.signals.astype(dict.fromkeys(PAIR, "int64"))
    marks = mark_signals(hospital, signals)
    assert marks.found >= 4 and marks.false == 0
    assert average_precision(hospital, signals) > 0.7
    assert (signals["belief"] <= signals["probability"]).all()
    assert (signals["probability"] <= signals["plausibility"]).all()
    assert set(pooled.site_ratios["site"]) == {"North", "South"}


def test_the_page_stands_alone_and_draws_each_signal(pooled):
    page = pooled.report.read_text()
    assert not re.search(r"<script|src=|https?://", page)
    assert page.count("<polygon") >= pooled.signals["is_signal"].sum()
    assert len(pd.read_csv(pooled.report.parent / "signals.csv")) == len(pooled.signals)


def test_a_confounded_pair_shows_no_ratio(pooled):
    pair = pooled.signals[:1].assign(is_signal=False, reason=INSEPARABLE, rate_ratio=8.28, site_conflict=0.9)
    page = render_synthesis(replace(pooled, signals=pair))
    assert "confounded" in page and "8.28" not in page


def test_an_unknown_name_is_answered_with_the_known_ones(sites, tmp_path):
    site = sites[0]
    with pytest.raises(sq.InputError, match="Choose from network"):
        site.export(tmp_path, name="mian")
    with pytest.raises(sq.InputError, match="Choose from network"):
        site.table("adr_signal", "mian")


def test_an_export_given_again_counts_once(sites, exports, pooled, south, tmp_path):
    zipped = shutil.make_archive(tmp_path / "mailed", "zip", south)
    renamed = sites[1].export(tmp_path / "renamed", name="network", site="Zed").folder
    coarser = sites[1].export(tmp_path / "coarser", name="network", site="Other", min_cell_count=20).folder
    result = sq.synthesize(coarser, zipped, renamed, *exports[::-1], exports[0], out=None)
    same(result, pooled)
    assert list(result.sites["site"]) == ["North", "South"]
    assert len(result.notes) == 4


def test_of_two_exports_of_a_site_the_earlier_is_passed_over(exports, pooled, south):
    edit(south / "sq_database.csv", lambda rows: rows.assign(subjects="500", mark_by_id="", mark_by_date=""))
    edit(south / "sq_tally.csv", lambda rows: rows.assign(episodes=rows["episodes"].replace("6", "5")))
    result = sq.synthesize(south, *exports, out=None)
    same(result, pooled)
    assert result.notes[0].startswith(f"{south} was passed over")


def test_the_leaflet_counts_once_however_it_arrives(hospital, exports, pooled, tmp_path):
    same(
        sq.synthesize(*exports, leaflets=[hospital.leaflets] * 2, controls=hospital.controls, out=None),
        pooled,
    )
    listed = pooled.signals[pooled.signals["listed"]]
    listed[["drug_name", "reaction_name"]].to_csv(tmp_path / "names.csv", index=False)
    by_name = sq.synthesize(*exports, leaflets=tmp_path / "names.csv", out=None).signals
    assert set(by_name[by_name["listed"]][PAIR].itertuples(index=False)) == set(
        listed[PAIR].itertuples(index=False)
    )


def test_sites_are_matched_on_codes_whatever_their_ids(exports, pooled, south):
    edit(south / "sq_term.csv", lambda rows: rows.assign(concept_id=""))
    same(sq.synthesize(exports[0], south, out=None), pooled)


def test_files_saved_again_by_a_spreadsheet_give_the_same_result(exports, pooled, south):
    for file in south.glob("sq_*.csv"):
        rows = pd.read_csv(file).iloc[::-1, ::-1]
        rows.to_csv(file, sep=";", decimal=",", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    same(sq.synthesize(exports[0], south, out=None), pooled)


@pytest.mark.parametrize(
    ("table", "change", "message"),
    [
        (
            "database",
            lambda rows: rows.assign(format_version=99).drop(columns="study_id"),
            "format 99.*Update Sequela",
        ),
        ("database", lambda rows: rows.assign(study_name="study other"), "Pool one study at a time"),
        ("database", lambda rows: rows.assign(study_id="x0"), "different studies"),
        ("database", lambda rows: rows.assign(risk_days=""), "line 2: needs risk_days"),
        ("database", lambda rows: rows[:0], "must have one row"),
        ("tally", lambda rows: rows[:-3], "lacks some of its rows in sq_tally.csv"),
        ("tally", lambda rows: pd.concat([rows, rows[:1]]), "repeats an earlier row"),
        ("tally", lambda rows: rows.replace({"episodes": {"-5": "<5"}}), r"sq_tally.csv, line \d+: episodes"),
        ("tally", lambda rows: rows.replace({"episodes": {"-5": "-3"}}), "or -5 where it is hidden"),
        ("tally", lambda rows: rows.assign(expected_per_million=1), "do not sum to a million"),
        ("pair", lambda rows: rows.assign(database_id="North"), "line 2: is of another site"),
        ("pair", lambda rows: rows.assign(own_percent=101), "own_percent must be from 0 to 100"),
        ("term", lambda rows: rows[1:], "drug_code is not in sq_term.csv"),
    ],
)
def test_a_flawed_export_is_refused(exports, south, tmp_path, table, change, message):
    edit(south / f"sq_{table}.csv", change)
    with pytest.raises(sq.InputError, match=message):
        sq.synthesize(exports[0], south, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_what_is_no_export_is_refused(hospital, south):
    with pytest.raises(sq.InputError, match="holds no export"):
        sq.synthesize(hospital.cdm, out=None)
    (south / "sq_pair.csv").unlink()
    with pytest.raises(sq.InputError, match=r"lacks sq_pair\.csv"):
        sq.synthesize(south, out=None)


def test_a_site_too_small_to_show_a_pair_adds_nothing(sites, exports, tmp_path):
    empty = sites[1].export(tmp_path / "empty", name="network", min_cell_count=1000)
    assert empty.pairs == 0
    same(sq.synthesize(exports[0], empty.folder, out=None), sq.synthesize(exports[0], out=None))
    assert sq.synthesize(empty.folder, out=tmp_path).signals.empty


def test_names_stay_text_in_sheets_and_on_the_page(south, tmp_path):
    names = ["=1+1", " @SUM(A1)", "-2", "'=x", "\uff1d1", "<script>x</script>", "it's"]
    write_sheet(tmp_path / "names.csv", pd.DataFrame({"name": names}))
    written = pd.read_csv(tmp_path / "names.csv")["name"]
    assert not written.str.match(r"\s*[=+\-@\uff1d]").any()
    assert list(map(read_text, written)) == [name.strip() for name in names]

    edit(south / "sq_term.csv", lambda rows: rows.assign(name="=<script>" + rows["name"]))
    result = sq.synthesize(south, out=tmp_path)
    assert "<script>" not in result.report.read_text()
    assert pd.read_csv(tmp_path / "signals.csv")["drug_name"].str.startswith("'=").all()


def test_the_commands(sites, site_files, exports, tmp_path):
    database, runner = str(site_files[1].with_suffix(".duckdb")), CliRunner()
    exported = runner.invoke(
        app, ["export", "--db", database, "--name", "network", "--out", str(tmp_path / "a")]
    )
    assert "Exported" in exported.output
    result = runner.invoke(
        app, ["synthesize", str(exports[0]), str(tmp_path / "a"), "--out", str(tmp_path / "b")]
    )
    assert "Sites: 2." in result.output
    assert (tmp_path / "b" / "report.html").exists()
