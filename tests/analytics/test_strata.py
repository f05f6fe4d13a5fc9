import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, pairwise_distances, silhouette_samples

from analytics.quality import assess_quality
from analytics.strata import find, find_strata
from analytics.strata.clustering import choose_clustering, nearest, silhouettes
from analytics.strata.embedding import Embedding
from analytics.strata.labels import label_strata
from omop_adapter.database import Database
from omop_adapter.errors import TooLittleData
from omop_adapter.installation import install
from omop_adapter.store import read_store
from tests.omop_adapter.store.hospitals import CREATININE, GOUT, NAUSEA, Hospital, built
from tests.support import rows_of

SYNDROMES = {"Cardiac": 300, "Renal": 200, "Septic": 100}


def planted_hospital(with_visits=True):
    """One visit for each person. A syndrome has four likely signs, and the renal one a high creatinine."""
    rng = np.random.default_rng(0)
    hospital, truth = Hospital(), np.repeat(list(SYNDROMES), list(SYNDROMES.values()))
    signs = dict(enumerate(np.repeat([*SYNDROMES, "Chance"], 4), start=1))
    for concept_id, syndrome in signs.items():
        hospital.concept(concept_id, f"{syndrome} sign {concept_id}")
    for person, syndrome in enumerate(truth):
        hospital.person(person, born=int(rng.integers(1940, 2000)), sex=int(rng.choice([8507, 8532])))
        if with_visits:
            hospital.visit(person, person, 0, 2)
        for concept_id, belongs_to in signs.items():
            if rng.random() < {syndrome: 0.85, "Chance": 0.2}.get(belongs_to, 0.02):
                hospital.condition(person, concept_id, 1)
        if rng.random() < 0.8:
            hospital.lab(person, CREATININE, 1, round(rng.normal(3 if syndrome == "Renal" else 1, 0.3), 2))
    return hospital, truth


def stratified(db, seed=0):
    run_id = built(db)
    assess_quality(db, run_id)
    return find_strata(db, run_id, seed)


@pytest.mark.slow
@pytest.mark.parametrize("per", ["visit", "person"])
def test_planted_groups_are_found_from_a_sample_and_named(duck, monkeypatch, per):
    monkeypatch.setattr(find, "SAMPLE_ROWS", 250)
    hospital, truth = planted_hospital(with_visits=per == "visit")
    hospital.load(duck)
    strata = stratified(duck)
    members = [stratum for _, stratum in rows_of(duck, "results.all_stratum_member", "person_id stratum_id")]
    assert adjusted_rand_score(truth, members) > 0.95
    assert [stratum["per"] for stratum in strata] == [per] * 3
    assert [stratum["size"] for stratum in strata] == np.bincount(members)[1:].tolist()
    for stratum, syndrome in zip(strata, SYNDROMES, strict=True):
        assert f"{syndrome.lower()} sign" in stratum["label"].lower()
    assert "higher creatinine" in strata[1]["label"].lower()
    assert duck.count("results.all_stratum_point") == 250


def test_effect_sizes_are_cohens(duck):
    planted_hospital()[0].load(duck)
    stratified(duck)
    store = read_store(duck, 1)
    values = store.to_df().set_axis(store.var["feature_id"], axis="columns")
    strata = np.array(rows_of(duck, "results.all_stratum_member", "row_id stratum_id"))[:, 1]
    profiles = duck.read("results.all_stratum_feature").to_pylist()
    assert {row["measure"] for row in profiles} == {"share", "mean"}
    for row in profiles:
        column, is_inside = values[row["feature_id"]], strata == row["stratum_id"]
        inside, outside = column[is_inside].dropna(), column[~is_inside].dropna()
        if row["measure"] == "share":
            effect = 2 * np.arcsin(inside.mean() ** 0.5) - 2 * np.arcsin(outside.mean() ** 0.5)
        else:
            deviations = pd.concat([inside - inside.mean(), outside - outside.mean()])
            effect = (inside.mean() - outside.mean()) / deviations.std(ddof=2)
        found = row["inside"], row["outside"], row["effect_size"]
        assert found == pytest.approx((inside.mean(), outside.mean(), effect), abs=1e-5)


@pytest.mark.slow
def test_engine_and_order_of_input_change_nothing(db):
    def tables(database, shuffle):
        planted_hospital()[0].load(database, shuffle)
        stratified(database, seed=7)
        names = (
            "feature_quality",
            "quality_finding",
            "stratum",
            "stratum_feature",
            "stratum_member",
            "stratum_point",
        )
        return [rows_of(database, f"results.all_{name}") for name in names]

    other = Database(":memory:")
    with other.transaction():
        install(other, create_cdm=True)
        assert tables(db, shuffle=1) == tables(other, shuffle=2)


@pytest.mark.parametrize(
    ("visits", "concepts", "reason"),
    [(19, [GOUT, NAUSEA], "at least 20 visits, and there are 19"), (40, [], "These data have 0")],
)
def test_thin_data_get_a_reason(duck, visits, concepts, reason):
    hospital = Hospital(1)
    for visit in range(visits):
        hospital.visit(visit, 1, visit)
        for concept in concepts[visit % 2 :: 2]:
            hospital.condition(1, concept, visit)
    hospital.load(duck)
    with pytest.raises(TooLittleData, match=reason):
        stratified(duck)


def clusters_of(rows, is_presence):
    points = Embedding.fit(rows, is_presence, ["one family"] * rows.shape[1]).transform(rows)
    return nearest(points, choose_clustering(points, most=10, least_size=10, seed=0).centres)


@pytest.mark.parametrize("groups", [2, 4, 7])
@pytest.mark.parametrize(("signs", "likelihood", "noise"), [(3, 0.9, 0), (6, 0.65, 30)])
def test_the_number_of_clusters_is_the_planted_one(groups, signs, likelihood, noise):
    rng = np.random.default_rng(groups)
    truth = rng.integers(groups, size=800)
    chances = np.where(truth[:, None] == np.arange(groups * signs + noise) // signs, likelihood, 0.03)
    found = clusters_of(1.0 * (rng.random(chances.shape) < chances), np.ones(chances.shape[1], bool))
    assert found.max() + 1 == groups
    assert adjusted_rand_score(truth, found) > 0.9


def test_a_wild_value_does_not_hide_groups_that_differ_in_labs():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=600)
    labs = rng.normal(4 * (truth[:, None] == np.arange(9) // 3)) * np.logspace(-3, 5, 9)
    labs[rng.random(labs.shape) < 0.1] = np.nan
    labs[0] = 1e12
    assert adjusted_rand_score(truth, clusters_of(labs, np.zeros(9, bool))) > 0.95


def test_identical_rows_have_no_clusters():
    assert choose_clustering(np.ones((50, 3)), most=5, least_size=5, seed=0) is None


def test_silhouettes_equal_scikit_learns():
    points, labels = np.random.default_rng(0).normal(size=(41, 3)), np.array([0, 2] * 20 + [5])
    assert silhouettes(pairwise_distances(points), labels) == pytest.approx(
        silhouette_samples(points, labels)
    )


def test_no_two_strata_share_a_label():
    def contrast(name, inside, effect):
        feature = {"concept_name": name, "concept_id": 1, "domain": "drug", "statistic": "count"}
        return feature | {"measure": "share", "inside": inside, "measured_share": 1, "effect_size": effect}

    first = [contrast("Heparin", 0.9, 1.5), contrast("Insulin", 0.1, 0)]
    second = [contrast("Heparin", 0.9, 1.5), contrast("Insulin", 0.3, 0.4)]
    assert label_strata([first, second]) == ["Heparin", "Heparin; some insulin"]
