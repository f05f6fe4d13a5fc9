"""What the pages show, whom they show it to, and what they leave in the audit trail."""

import csv
import io
import re
from datetime import date

import pandas as pd
import pytest
from scipy.stats import binomtest
from scipy.stats.contingency import relative_risk

from omop_adapter.database import Database
from sequela.server import reading
from sequela.server.dashboard import downloads
from sequela.server.dashboard.chart import Window, passages, read_chart
from tests.scored_cases import DRUG, REACTION
from tests.sequela.server.dashboard.support import MARKUP, PAGES, links, walk, words
from tests.support import add_rows, day

pytestmark = pytest.mark.slow

OPINION = {"support": "0.01", "reliability": "0.9", "comment": ""}


def table(client, name):
    with client.hospital.reading() as db:
        return db.read(name).to_pandas()


def read_csv(answer):
    return pd.read_csv(io.BytesIO(answer.content))


def with_rights(client, *rights):
    return {"Authorization": f"Bearer {client.hospital.keyring.reissue('-'.join(rights), rights)}"}


def test_every_link_works_and_every_patient_shown_is_audited(client):
    episodes = table(client, "results.adr_episode").set_index("episode_id")["person_id"]
    audited, naming = len(table(client, "results.audit_entry")), set()
    for address, page in walk(client):
        assert page.status_code == 200, address
        shown = {int(person) for person in re.findall(r'"/patients/(\d+)', page.text)}
        shown |= {episodes[int(episode)] for episode in re.findall(r'"/cases/(\d+)', page.text)}
        if address.startswith("/cases.csv"):
            shown = set(read_csv(page)["person_id"])
        trail = table(client, "results.audit_entry").sort_values("entry_id")
        assert set(trail["person_id"][audited:].dropna()) == shown, address
        audited = len(trail)
        naming |= {address.split("/")[1].split("?")[0]} if shown else set()
    assert naming == {"signals", "cases", "cases.csv", "review", "patients", "strata"}


def test_an_empty_database_says_so_on_every_page(serving, target):
    with serving(target, services=[]) as client:
        pages = dict(walk(client))
        assert {page.status_code for page in pages.values()} == {200}
        assert "Nothing has been scored yet" in words(pages["/"])
        assert "sequela adr --method paper" in words(pages["/models"])
        for missing in ("/signals/1/2", "/cases/1/2", "/patients/1", "/strata/1", "/signals.csv"):
            assert client.get(missing).status_code == 404


def test_names_and_notes_stay_text(serving, marked_up):
    with serving(marked_up, services=[]) as client:
        pages = {address: page for address, page in walk(client) if ".csv" not in address}
        pages["search"] = client.get("/patients", params={"number": f"{MARKUP}?"})
    assert {page.status_code for page in pages.values()} == {200}
    assert not [address for address, page in pages.items() if re.search("<i |<script|<img", page.text)]
    for address in ("/signals", f"/signals/{DRUG}/{REACTION}", f"/cases/1/{DRUG}", "/patients/1", "/models"):
        assert MARKUP in words(pages[address])


def test_pages_show_the_planted_figures(serving, marked_up):
    with serving(marked_up, services=[]) as client:
        case, network = (
            words(client.get(at)) for at in (f"/cases/1/{DRUG}", f"/network?reaction={REACTION}")
        )
        assert client.get("/patients", params={"number": MARKUP}).url.path == "/patients/1"
        assert "Nothing is recorded" in words(client.get("/patients/2"))
        assert "Nothing is recorded" in words(client.get("/patients/1?first=2020-01-11"))
        for window in ("first=0001-01-02&last=9999-12-30", "first=2020-01-10&last=2020-01-10"):
            assert "1 Jan 2020 to 10 Jan 2020" in words(client.get(f"/patients/1?{window}"))
    assert "belief 85%, probability 90%, plausibility 95%" in case
    assert "for: 85% left open: 10% against: 5%" in case
    assert f"125 {MARKUP}, 2 Jan 2020" in case
    assert "starts from 50% and gives this reaction 70%" in case
    assert f"None of them 400 20 5% {MARKUP} 40 30 75%" in network


def test_a_mention_is_marked_only_where_its_words_still_are():
    flags = dict.fromkeys(["other_person", "allergy", "hypothetical", "historical", "copied_forward"], False)
    mentions = [
        flags
        | {"start_offset": start, "end_offset": start + len(said), "lexical_variant": said, "negated": True}
        for start, said in ((3, "chest pain"), (9, "pain"), (17, "fever"))
    ]
    pieces = [
        (text, found and found["doubt"]) for text, found in passages("No chest pain or cough.", mentions)
    ]
    assert pieces == [("No ", None), ("chest pain", "denied"), (" or cough.", None)]


def test_pages_need_the_right_to_read_and_opinions_the_right_to_review(client):
    case = next(address for address in links(client.get("/review")) if address.startswith("/cases/"))
    pair = next(address for address in links(client.get("/signals")) if address.startswith("/signals/"))
    sender, reader = with_rights(client, "send"), with_rights(client, "read")
    for address in (*PAGES, case, pair, "/patients/1", "/cases.csv"):
        assert client.get(address, headers=sender).status_code == 403
        assert client.get(address, headers={"Authorization": ""}).status_code == 401
    for address in (case, pair):
        assert "Record opinion" not in client.get(address, headers=reader).text
        assert client.post(address, data=OPINION, headers=reader).status_code == 403
        assert client.post(address, data=OPINION | {"support": "nan"}).status_code == 422
    assert client.post("/cases/1/2", data=OPINION).status_code == 422
    assert table(client, "results.expert_opinion").empty


@pytest.mark.parametrize(
    "address",
    [
        "/signals?drug=aspirin",
        "/signals?page=0",
        f"/signals/{2**63}/1",
        "/cases?least_probability=2",
        "/cases?order=age",
        "/patients?number=%00",
        "/patients/1?first=2020-02-02&last=2020-01-01",
        "/disparities?measure=groups",
    ],
)
def test_a_bad_address_gets_a_page_that_says_why(client, address):
    answer = client.get(address)
    assert (answer.status_code, answer.headers["content-type"]) == (422, "text/html; charset=utf-8")


def test_a_judged_signal_shows_its_new_belief_and_leaves_the_queue(serving, scored):
    with serving(scored) as client:
        with client.hospital.reading() as db:
            weakest = reading.signals(db).rows[-1]
        address = "/signals/{drug_concept_id}/{reaction_concept_id}".format_map(weakest)
        assert address in links(client.get("/review/signals"))
        page = words(client.post(address, data=OPINION | {"comment": MARKUP}))
        assert "Your opinion is recorded" in page
        assert MARKUP in page
        assert "Expert: owner" in page
        assert address not in links(client.get("/review/signals?every_pair=1&drug=" + address.split("/")[2]))
        with client.hospital.reading() as db:
            judged = reading.pair(db, weakest["drug_concept_id"], weakest["reaction_concept_id"])
    assert judged["belief"] < weakest["belief"]


def test_a_download_holds_the_whole_filtered_list(client):
    expected = table(client, "results.adr_case").query("probability >= 0.2")
    found = read_csv(client.get("/cases.csv?every_pair=1&least_probability=0.2&drug=&page=2"))
    assert len(expected) > reading.PAGE_ROWS
    assert sorted(found["episode_id"]) == sorted(expected["episode_id"])


def test_no_downloaded_cell_is_a_formula(serving, marked_up):
    with serving(marked_up, services=[]) as client:
        assert read_csv(client.get("/signals.csv"))["drug_name"].tolist() == [f"'=1+1 {MARKUP}"]
    risky = ["=A1", "+1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1"]
    written = downloads.as_csv([[*risky, -1.5, "a,\n=b"]]).decode("utf-8-sig")
    assert next(csv.reader(io.StringIO(written, newline=""))) == [
        *(f"'{cell}" for cell in risky),
        "-1.5",
        "a,\n=b",
    ]


def test_disparities_agree_with_pandas_and_scipy(client):
    signals = table(client, "results.adr_signal").query("is_signal")[
        ["drug_concept_id", "reaction_concept_id"]
    ]
    harmed = table(client, "results.adr_case").merge(signals).query("probability >= 0.8")["person_id"]
    persons = table(client, "cdm.person")
    treated = persons[persons["person_id"].isin(table(client, "cdm.drug_exposure")["person_id"])]
    sexes = treated["gender_concept_id"].map({8507: "Male", 8532: "Female"})
    counts = treated["person_id"].isin(harmed).groupby(sexes).agg(["sum", "size"]).sort_values("size")
    ratio = relative_risk(*counts.iloc[0], *counts.iloc[1])

    groups = read_csv(client.get("/disparities.csv")).set_index("group")
    smaller = groups.loc[counts.index[0]]
    assert set(groups.groupby("trait")["patients"].sum()) == {len(treated)}
    assert smaller[["with_measure", "patients"]].tolist() == counts.iloc[0].tolist()
    wilson = binomtest(*counts.iloc[0]).proportion_ci(method="wilson")
    assert smaller[["share_lower", "share_upper"]].tolist() == pytest.approx(list(wilson))
    expected = [ratio.relative_risk, *ratio.confidence_interval()]
    assert smaller[["ratio", "ratio_lower", "ratio_upper"]].tolist() == pytest.approx(expected)
    for measure in ("reaction", "labs", "notes"):
        assert read_csv(client.get(f"/disparities.csv?measure={measure}"))["with_measure"].sum() > 0


def test_the_timeline_ends_a_drug_on_the_day_that_the_model_does(db):
    columns = "drug_exposure_id person_id drug_exposure_start_date drug_exposure_end_date days_supply"
    recorded, reversed_dates, unknown = (
        (1, 1, day(0), day(4), 10),
        (2, 1, day(0), day(-5), 10),
        (3, 1, day(0), None, None),
    )
    add_rows(db, "cdm.drug_exposure", columns, recorded, reversed_dates, unknown, (4, 2, day(0), None, 10))
    chart = read_chart(db, 1, Window.of(None, None), 0, 1)
    assert [fact["end_date"] for fact in chart.facts] == [day(4), day(9), day(0)]


def test_the_whole_record_reaches_back_before_2001(db):
    """PostgreSQL reads an unpadded year 1 as 2001."""
    add_rows(db, "cdm.condition_occurrence", "person_id condition_start_date", (1, date(1985, 3, 1)))
    assert len(read_chart(db, 1, Window.of(None, None), 0, 1).facts) == 1


def test_the_overview_names_a_likely_pair_that_cannot_be_told_from_a_disease(serving, marked_up):
    db = Database(marked_up)
    with db.transaction():
        db.driver.execute("UPDATE results.all_adr_signal SET is_signal = FALSE, inseparable_from = 'Gout'")
    with serving(marked_up, services=[]) as client:
        assert "(or Gout)" in client.get("/").text
