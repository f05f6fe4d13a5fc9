from analytics import pl, pp, tl
from benchmarks.analytics.cases import all_cases

# The public names that ehrapy 0.15 lacks, and its two classes that do no work.
NOT_COMPARED = {
    "Preprocessor", "balanced_sample", "qc_reference_ranges", "split_by_patient",
    "causal_inference", "causal_model", "concordance_index", "cox_ph_assumptions", "cox_ph_cross_validate",
    "fate_drivers", "fate_probabilities", "identify_effect", "instrumental_variable", "log_normal_aft",
    "logrank_test", "metrics_by_group", "mitigate_thresholds", "predict_risk", "rank_features_groups_df",
    "table_one", "pl.causal_refutations", "pl.cohort_barplot", "pl.cohort_flowchart", "pl.cox_ph_assumptions",
    "pl.detect_bias", "pl.famd", "pl.famd_loadings", "pl.fate_drivers", "pl.fate_probabilities",
    "pl.metrics_by_group", "CausalEstimate", "pl.Colormaps",
}  # fmt: skip


def test_every_function_that_ehrapy_has_too_is_timed():
    public = {*pp.__all__, *tl.__all__, *(f"pl.{name}" for name in pl.__all__)}
    assert public >= NOT_COMPARED
    assert public - NOT_COMPARED - {name.split()[0] for name in all_cases()} == set()
