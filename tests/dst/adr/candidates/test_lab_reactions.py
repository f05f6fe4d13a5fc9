import pytest

from omop_adapter.errors import InputError

CREATININE, PLATELETS, POTASSIUM, ALT, GLUCOSE = 3016723, 3024929, 3023103, 3006923, 3004501
KIDNEY_INJURY, THROMBOCYTOPENIA, HYPERKALEMIA, RAISED_ENZYMES, HYPOGLYCEMIA = (
    197320,
    432870,
    434610,
    438878,
    24609,
)
HEADER = "reaction,lab,test,threshold,normal,within_hours\n"

# A test, its unit, values by day, and the reaction with the days on which it should begin.
SERIES = [
    # KDIGO: a rise of 0.3 mg/dL within 48 hours, or to 1.5 times a value of the last 7 days.
    (CREATININE, "mg/dL", {0: 1.1, 2: 1.4}, KIDNEY_INJURY, [2]),
    (CREATININE, "mg/dL", {0: 1.1, 3: 1.4}, KIDNEY_INJURY, []),
    (CREATININE, "mg/dL", {0: 1.0, 7: 1.5}, KIDNEY_INJURY, [7]),
    (CREATININE, "mg/dL", {0: 1.0, 8: 1.5}, KIDNEY_INJURY, []),
    (CREATININE, "µmol/L", {0: 80, 1: 107}, KIDNEY_INJURY, [1]),
    (CREATININE, "umol/L", {0: 80, 1: 100}, KIDNEY_INJURY, []),
    (CREATININE, "mg/dL", {0: 5.0, 2: 8.0}, KIDNEY_INJURY, []),  # between dialyses
    (PLATELETS, "K/uL", {0: 200, 5: 120, 6: 90, 7: 101, 40: 95}, THROMBOCYTOPENIA, [6]),
    (PLATELETS, "/uL", {0: 200_000, 5: 90_000, 50: 160_000, 100: 80_000}, THROMBOCYTOPENIA, [5, 100]),
    (PLATELETS, "10*9/L", {0: 90, 5: 80}, THROMBOCYTOPENIA, []),  # low from the start
    (PLATELETS, "10*9/L", {0: 200, 400: 80}, THROMBOCYTOPENIA, []),
    (PLATELETS, "fL", {0: 200, 1: 9}, THROMBOCYTOPENIA, []),
    (POTASSIUM, "mEq/L", {0: 4.0, 1: 5.5, 2: 5.6}, HYPERKALEMIA, [2]),
    (POTASSIUM, "mmol/L", {0: 4.0, 1: 56}, HYPERKALEMIA, []),
    (ALT, "IU/L", {0: 30, 9: 120}, RAISED_ENZYMES, [9]),
    (GLUCOSE, "mmol/L", {0: 5.0, 1: 2.5}, HYPOGLYCEMIA, [1]),
    (GLUCOSE, None, {0: 100, 1: 5.5}, HYPOGLYCEMIA, []),
]


@pytest.mark.slow
def test_thresholds(chart):
    for person, (test, unit, values, _, _) in enumerate(SERIES, 1):
        chart.labs(test, unit, values, person_id=person)
    counts = chart.build()
    assert chart.episodes("person_id reaction_concept_id event_date") == [
        (person, reaction, at) for person, (*_, reaction, days) in enumerate(SERIES, 1) for at in days
    ]
    assert (counts["lab_values_in_unknown_units"], counts["lab_values_implausible"]) == (4, 1)


def test_the_records_own_upper_limit_is_preferred(duck_chart):
    duck_chart.labs(ALT, "U/L", {0: 20, 5: 80}, range_high=25)
    duck_chart.labs(ALT, "U/L", {0: 20, 5: 130}, range_high=60, person_id=2)
    duck_chart.build()
    assert duck_chart.episodes("person_id event_date") == [(1, 5)]


def test_tests_are_known_by_name_or_loinc_code_but_only_in_blood(duck_chart):
    expected = {
        "Creatinine [Mass/volume] in Serum or Plasma": "creatinine",
        "Alanine Aminotransferase (ALT)": "alt",
        "Haemoglobin": "hemoglobin",
        "Platelet Count": "platelets",
        "White Blood Cells": "leukocytes",
        "INR(PT)": "inr",
        "Creatinine, Urine": None,
        "Creatinine Clearance": None,
        "Glucose (CSF)": None,
        "Hemoglobin A1c": None,
        "Bilirubin, Direct": None,
        "Free Calcium": None,
    }
    duck_chart.concepts("Measurement", dict(enumerate(expected, 1)))
    for concept in range(1, len(expected) + 1):
        duck_chart.labs(concept, None, {0: 1})
    duck_chart.labs(50, None, {0: 1}, measurement_source_value="2823-3")
    duck_chart.build()
    known = [(id_, lab) for id_, lab in enumerate(expected.values(), 1) if lab]
    assert duck_chart.read("lab_kind", "concept_id lab") == [*known, (50, "potassium")]


def test_a_users_thresholds_replace_the_shipped_ones(duck_chart, tmp_path):
    duck_chart.labs(POTASSIUM, "mmol/L", {0: 4.0, 1: 5.2})
    duck_chart.labs(PLATELETS, "K/uL", {0: 200, 1: 20})
    file = tmp_path / "thresholds.csv"
    file.write_text(HEADER + "high potassium,potassium,above,5.1,5,\n")
    duck_chart.build(lab_thresholds=file)
    assert duck_chart.episodes() == [(HYPERKALEMIA, 1)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Anemia,iron,below,1,2,", "lab must be one of"),
        ("Anemia,hemoglobin,under,1,2,", "test must be one of"),
        ("Anemia,hemoglobin,below,10,8,", "normal is on the abnormal side"),
        ("Anemia,hemoglobin,rises_by,1,2,", "rises_by needs within_hours"),
        ("Zorbitis,hemoglobin,below,8,10,", "Zorbitis is on no list of reactions"),
    ],
)
def test_a_bad_threshold_is_named(duck_chart, tmp_path, row, message):
    file = tmp_path / "thresholds.csv"
    file.write_text(f"{HEADER}{row}\n")
    with pytest.raises(InputError, match=f"thresholds.csv, line 2: {message}"):
        duck_chart.build(lab_thresholds=file)


def test_a_users_kinds_of_test(duck_chart, tmp_path):
    duck_chart.labs(7, "furlongs", {0: 8, 1: 12})
    file = tmp_path / "kinds.csv"
    file.write_text("lab,unit,other_units,concept_ids\npotassium,mmol/L,furlongs=2,7\n")
    duck_chart.build(lab_kinds=file)
    assert duck_chart.episodes() == [(HYPERKALEMIA, 1)]
    file.write_text("lab,unit,other_units\npotassium,mmol/L,furlongs\n")
    with pytest.raises(InputError, match="line 2: other_units must look like"):
        duck_chart.build(lab_kinds=file)
