import anndata
import networkx as nx
import numpy as np
import pandas as pd
import pytest

from analytics import tl
from analytics.causal.estimators import Effect
from analytics.causal.refuters import refute, tail_probability
from analytics.causal.sample import pose
from analytics.modelling.resampling import shuffled_rows
from omop_adapter.errors import InputError

GRAPH = "severity -> drug; severity -> stay; ward -> drug; ward -> stay; habit -> drug; drug -> stay"


@pytest.mark.slow
def test_linear_regression_equals_dowhy(confounded, as_adata, tmp_path):
    adata = as_adata(confounded())
    model = tl.causal_model(adata, GRAPH, "drug", "stay")
    theirs = model.estimate_effect(model.identify_effect(), "backdoor.linear_regression")
    ours = tl.causal_inference(adata, GRAPH, "drug", "stay")
    assert ours.value == pytest.approx(theirs.value)
    assert [ours.ci_lower, ours.ci_upper] == pytest.approx(theirs.get_confidence_intervals()[0], abs=0.01)
    assert ours.refutations["passed"].tolist() == [True] * 6
    assert ours.refutations["p_value"].dropna().between(0, 1).all()
    assert tl.causal_inference(adata, GRAPH, "drug", "stay").refutations.equals(ours.refutations)
    adata.write_h5ad(tmp_path / "saved.h5ad")
    pd.testing.assert_frame_equal(
        anndata.read_h5ad(tmp_path / "saved.h5ad").uns["causal_inference"]["refutations"], ours.refutations
    )


@pytest.mark.parametrize(
    "method",
    [
        "propensity_score_weighting",
        "propensity_score_matching",
        "propensity_score_stratification",
        "doubly_robust",
        "generalized_linear_model",
    ],
)
def test_a_placebo_has_no_effect_as_no_score_is_left_over(confounded, as_adata, method):
    adata = as_adata(confounded(800).assign(propensity_score=0.5))
    effect = tl.causal_inference(
        adata, GRAPH, "drug", "stay", estimation_method=f"backdoor.{method}", num_simulations=40
    )
    assert effect.value == pytest.approx(2, abs=0.35)
    assert effect.refutations.loc["placebo_treatment_refuter", "new_effect"] == pytest.approx(0, abs=0.1)
    assert effect.refutations.loc["placebo_treatment_refuter", "passed"]
    assert (adata[:, "propensity_score"].X == 0.5).all()
    assert list(adata.obs) == ["ward"]


def test_mediators_and_colliders_are_not_adjusted_for(confounded, as_adata):
    adata = as_adata(confounded().assign(fever=1.0, bill=1.0))
    edges = [
        ("severity", "drug"),
        ("severity", "stay"),
        ("drug", "fever"),
        ("fever", "stay"),
        ("drug", "bill"),
        ("stay", "bill"),
    ]
    text = 'digraph { "severity" -> drug -> fever -> stay; severity -> stay; drug -> bill; stay -> bill }'
    for graph in (edges, nx.DiGraph(edges), text):
        assert tl.identify_effect(adata, graph, "drug", "stay").adjustment == ["severity"]


def test_a_hidden_confounder_leaves_only_the_instrument(confounded, as_adata):
    question = as_adata(confounded()), GRAPH, "drug", "stay"
    with pytest.raises(InputError, match=r"iv\.instrumental_variable"):
        tl.causal_inference(*question, unobserved="severity")
    effect = tl.causal_inference(
        *question, unobserved="severity", estimation_method="iv.instrumental_variable"
    )
    assert effect.ci_lower < 2 < effect.ci_upper
    assert effect.params["instruments"] == ["habit"]
    assert effect.refutations.loc["add_unobserved_common_cause", "new_effect"] < effect.value


def test_the_unobserved_cause_has_the_bias_of_cinelli_and_hazlett(confounded, as_adata):
    table = confounded()
    adata = as_adata(table.assign(stay=table["stay"] - 1.8 * table["drug"]))
    effect = tl.causal_inference(
        adata, GRAPH, "drug", "stay", confounder_strength=0.2, refute_methods=["add_unobserved_common_cause"]
    )
    fit = tl.ols(adata, "stay ~ drug + " + " + ".join(adata.uns["causal_inference"]["adjusted_for"])).fit()
    bias = fit.bse["drug"] * np.sqrt(fit.df_resid * 0.2 * 0.2 / (1 - 0.2))
    assert effect.refutations["new_effect"].item() == pytest.approx(effect.value - bias)
    assert not effect.refutations["passed"].item()


def test_an_estimator_that_invents_effects_is_refuted(confounded, as_adata):
    sample = pose(
        as_adata(confounded()), "drug", "stay", [], layer=None, missing="raise", patient_key=None
    ).sample

    def treated_mean(sample):
        return Effect(sample.outcome[sample.is_treated].mean(), {})

    names = ["placebo_treatment_refuter", "dummy_outcome_refuter", "bootstrap_refuter"]
    table = refute(sample, treated_mean, treated_mean(sample).value, names, 100, 0.05, 0)
    assert table["passed"].tolist() == [False, False, True]


def test_p_values_stay_in_range():
    assert tail_probability(np.full(100, 1.5), 1.5) == 1
    assert tail_probability(np.arange(1.0, 100), 0) == 0.02


def test_a_placebo_swaps_whole_patients_however_many_visits_they_have():
    patients = np.random.default_rng(0).permutation(np.repeat(np.arange(20), np.arange(1, 21)))
    donors = shuffled_rows(patients, len(patients), np.random.default_rng(0))
    assert set(patients[donors]) == set(patients)
    assert (pd.Series(patients[donors]).groupby(patients).nunique() == 1).all()
    assert (patients[donors] != patients).mean() > 0.5


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("severty -> drug; drug -> stay", "Did you mean 'severity'"),
        ("drug -> stay; stay -> drug", "cycle"),
        ("stay -> drug", "no path"),
        ("severity -> stay", "named 'drug'"),
        ("drug -> -> stay", "The graph must be"),
        ("severity -- drug; drug -> stay", "The graph must be"),
        ("{severity ward} -> drug -> -> stay", "The graph must be"),
        (["drug", "stay"], "The graph must be"),
    ],
)
def test_a_faulty_graph_is_explained(confounded, as_adata, graph, message):
    with pytest.raises(InputError, match=message):
        tl.causal_inference(as_adata(confounded(50)), graph, "drug", "stay")


def test_forty_confounders_and_none(as_adata):
    adata = as_adata(pd.DataFrame(np.eye(42)).add_prefix("x"))
    causes = list(adata.var_names[2:])
    edges = [("x0", "x1"), *((cause, effect) for cause in causes for effect in ("x0", "x1"))]
    assert tl.identify_effect(adata, edges, "x0", "x1") == (sorted(causes), [])
    assert tl.identify_effect(adata, "x0 -> x1; gene -> x0", "x0", "x1", unobserved="gene") == ([], [])
