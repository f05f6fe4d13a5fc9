import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import chi2_contingency
from scipy.stats.contingency import relative_risk
from sklearn.decomposition import PCA

from dst.adr.credibility import bayesian_network, score_credibility
from dst.adr.credibility.index import PARTS
from omop_adapter.errors import InputError, TooLittleData
from tests.dst.adr.credibility.planted import (
    BYSTANDER,
    CULPRIT,
    FLARE,
    IDLE,
    IRRITANT,
    NAMES,
    frame,
    plant,
)
from tests.support import add_rows


def scored_cases(db, **options):
    score_credibility(db, run_id=1, **options)
    cases = frame(db, "work.candidate").merge(frame(db, "work.credibility"), validate="1:1")
    assert len(cases) == db.count("work.candidate")
    return cases.sort_values(["episode_id", "drug_concept_id"], ignore_index=True)


def test_the_network_holds_the_planted_causes_and_no_bystander(duck):
    bleeding, nausea, rash = plant(duck)
    score_credibility(duck, run_id=1)
    arcs = frame(duck, "results.all_adr_arc").set_index(["parent_concept_id", "reaction_concept_id"])

    assert set(arcs.index[arcs["in_network"]]) == {(CULPRIT, bleeding), (IRRITANT, rash), (FLARE, nausea)}
    assert arcs["converged"].all()
    assert arcs.loc[(BYSTANDER, nausea), "p_value"] < 1e-6
    assert arcs.loc[(BYSTANDER, nausea), "strength"] < 0.1


def test_chi_square_is_scipys(duck):
    plant(duck)
    score_credibility(duck, run_id=1)
    records = frame(duck, "work.day_record")["record_id"]
    parents, reactions = frame(duck, "work.record_parent"), frame(duck, "work.record_reaction")
    arcs = frame(duck, "results.all_adr_arc")
    assert len(arcs) >= 4
    for arc in arcs.itertuples():
        exposed = records.isin(parents["record_id"][parents["parent_id"] == arc.parent_concept_id])
        ill = records.isin(
            reactions["record_id"][reactions["reaction_concept_id"] == arc.reaction_concept_id]
        )
        expected = chi2_contingency(pd.crosstab(exposed.to_numpy(), ill.to_numpy()), correction=False)
        assert (arc.chi_square, arc.p_value) == pytest.approx((expected.statistic, expected.pvalue), abs=1e-5)


def test_a_disease_explains_the_share_that_the_lower_limit_of_its_risk_ratio_allows(duck):
    _, nausea, _ = plant(duck)
    cases = scored_cases(duck).query(f"reaction_concept_id == {nausea}")
    (arc,) = (
        frame(duck, "work.arc")
        .query(f"parent_id == {FLARE} and reaction_concept_id == {nausea}")
        .itertuples()
    )
    without = arc.reaction_records - arc.joint_records, arc.records - arc.parent_records
    lower = relative_risk(arc.joint_records, arc.parent_records, *without).confidence_interval().low
    assert cases["correlation"].min() == pytest.approx(1 / lower, abs=0.01)


def test_each_part_is_higher_where_the_drug_is_more_credible(duck):
    bleeding, nausea, _ = plant(duck)
    cases = scored_cases(duck)
    means = cases.groupby(["drug_concept_id", "reaction_concept_id"])[[*PARTS, "credibility"]].mean()

    assert means["credibility"].idxmax() == (CULPRIT, bleeding)
    assert means.loc[(CULPRIT, bleeding), "temporal"] > 0.7
    assert means.loc[(IDLE, bleeding), "temporal"] < 0.2
    assert means.loc[(CULPRIT, nausea), "temporal"] == 0
    assert (
        means.loc[(BYSTANDER, nausea), "correlation"]
        < 0.4
        < 0.9
        < means.loc[(CULPRIT, bleeding), "correlation"]
    )
    assert np.allclose(cases["effect_size"], 1 / cases.groupby("episode_id")["episode_id"].transform("size"))


def test_the_index_follows_the_first_principal_component(duck):
    plant(duck)
    cases = scored_cases(duck)
    pca = PCA(1).fit(cases[list(PARTS)])
    sizes = np.abs(pca.components_[0])
    loadings = frame(duck, "results.all_adr_credibility_part").set_index("part")["loading"]
    (summary,) = duck.read("results.all_adr_credibility").to_pylist()

    assert np.allclose(loadings[list(PARTS)], pca.components_[0])
    assert np.allclose(cases["credibility"], cases[list(PARTS)] @ sizes / sizes.sum())
    assert summary["explained_variance"] == pytest.approx(pca.explained_variance_ratio_[0])
    assert summary["low_zone_limit"] == pytest.approx(cases["credibility"].quantile(0.25))


@pytest.mark.parametrize("target", ["postgres"], indirect=True)
def test_engine_and_row_order_change_nothing(db, duck):
    for each in (db, duck):
        plant(each)
    for name in ("work.candidate", "work.treatment", "work.reaction_episode", "work.diagnosis"):
        rows = db.read(name)
        db.upload(name, rows.take(np.random.default_rng(0).permutation(len(rows))))
    pd.testing.assert_frame_equal(scored_cases(db), scored_cases(duck), atol=1e-8)


@pytest.mark.parametrize("keep", [0, 1])
def test_next_to_no_data_gives_equal_weights_and_no_arcs(db, keep):
    plant(db, patients=2)
    db.upload("work.candidate", db.read("work.candidate").slice(0, keep))
    assert len(scored_cases(db)) == keep
    assert db.read("results.all_adr_credibility_part")["weight"].to_pylist() == [0.25] * 4
    add_rows(db, "results.publication", "name step run_id", ("main", "adr", 1))
    with pytest.raises(TooLittleData, match="no arcs"):
        bayesian_network(db)


def test_reactions_dated_only_to_a_stay_teach_the_network_nothing(duck):
    plant(duck)
    duck.upload(
        "work.reaction_episode", pa.table(frame(duck, "work.reaction_episode").assign(precision="stay"))
    )
    cases = scored_cases(duck)
    assert not cases["causal_strength"].any()
    assert cases.query("temporal == 0")["credibility"].max() == 0.5


def test_one_part_alone_is_never_the_index(duck):
    *_, rash = plant(duck)
    # With one drug an episode, no disease and no lab trend, only the arc's strength varies.
    cases = (
        frame(duck, "work.candidate").query(f"reaction_concept_id == {rash}").drop_duplicates("episode_id")
    )
    duck.upload("work.candidate", pa.table(cases))
    duck.upload("work.diagnosis", duck.read("work.diagnosis").slice(0, 0))
    assert scored_cases(duck)["credibility"].max() == pytest.approx(0.75)


def test_links_can_be_replaced(duck, tmp_path):
    *_, rash = plant(duck)
    links = tmp_path / "links.csv"
    links.write_text("lab,direction,reaction\nPlatelets,falling,rash\nplatelets,rising,Bleeding\n")
    supported = scored_cases(duck, lab_links=links).query(f"temporal == 1 and drug_concept_id == {CULPRIT}")
    assert set(supported["reaction_concept_id"]) == {rash}


def test_bad_links_are_named(duck, tmp_path, caplog):
    links = tmp_path / "links.csv"
    links.write_text("lab,direction,reaction\nplatlets,falling,Rash\nplatelets,falling,Rsh\nalt,up,Rash\n")
    plant(duck, patients=2)
    with pytest.raises(InputError, match="line 4: direction"):
        score_credibility(duck, run_id=1, lab_links=links)
    assert "line 2: nothing in the data matches 'platlets'" in caplog.text
    assert "line 3: nothing in the data matches 'Rsh'" in caplog.text


@pytest.mark.slow
def test_pgmpy_model_answers_queries_and_exports(duck, tmp_path):
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import BIFReader, BIFWriter

    bleeding, nausea, _ = plant(duck)
    # Merging two reactions gives a table with a drug and a disease as parents.
    episodes = frame(duck, "work.reaction_episode").replace({"reaction_concept_id": {nausea: bleeding}})
    duck.upload("work.reaction_episode", pa.table(episodes))
    score_credibility(duck, run_id=1)
    add_rows(duck, "results.publication", "name step run_id", ("main", "adr", 1))

    BIFWriter(bayesian_network(duck)).write(str(tmp_path / "network.bif"))
    model = BIFReader(str(tmp_path / "network.bif")).get_model()

    parents, reactions = frame(duck, "work.record_parent"), frame(duck, "work.record_reaction")
    on_drug, in_flare = (set(parents["record_id"][parents["parent_id"] == id_]) for id_ in (CULPRIT, FLARE))
    bled = set(reactions["record_id"][reactions["reaction_concept_id"] == bleeding])
    for drug, flare, records in [("yes", "no", on_drug - in_flare), ("no", "yes", in_flare - on_drug)]:
        evidence = {f"drug_{NAMES[CULPRIT]}": drug, "disease_Flare_acute": flare}
        answer = VariableElimination(model).query(["reaction_Bleeding"], evidence, show_progress=False)
        assert answer.get_value(reaction_Bleeding="yes") == pytest.approx(
            len(records & bled) / len(records), abs=0.005
        )
