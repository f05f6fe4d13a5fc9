import random

import pytest

from dst.adr.candidates import CandidateSettings
from omop_adapter.errors import InputError
from tests.support import add_rows, day

NAUSEA, VOMITING, HEADACHE, RASH, GI_BLEED = 31967, 441408, 378253, 140214, 192671
KIDNEY_INJURY, CREATININE, HYPERTENSION, ASTHMA = 197320, 3016723, 320128, 317009


@pytest.fixture
def own_gaps(tmp_path):
    path = tmp_path / "reactions.csv"
    path.write_text("name,gap_days\nHeadache,10\nNausea,10\n")
    return path


def test_codes_observations_and_mentions_share_the_sites_own_id(chart):
    chart.concepts("Condition", {5: "Nausea (finding)", 6: "Nausea and vomiting"})
    chart.concepts("Observation", {7: "Chief complaint", 8: "Family history", 9: "Absent"})
    chart.conditions(5, 0)
    chart.mention(NAUSEA, 3)
    chart.mention(NAUSEA, 50)
    chart.conditions(6, 100)
    chart.conditions(HYPERTENSION, 100)
    observed = [(150, 5, None), (200, 7, 5), (250, 8, 5), (300, 5, 9), (350, 5, 4188540)]
    chart.add(
        "observation",
        *(
            {"observation_date": day(at), "observation_concept_id": concept, "value_as_concept_id": value}
            for at, concept, value in observed
        ),
    )
    counts = chart.build()
    assert chart.episodes("reaction_concept_id event_date end_date source_table") == [
        (5, 0, 3, "condition_occurrence"),
        (5, 50, 50, "note"),
        (5, 100, 100, "condition_occurrence"),
        (5, 150, 150, "observation"),
        (5, 200, 200, "observation"),
        (VOMITING, 100, 100, "condition_occurrence"),
    ]
    assert chart.read("diagnosis", "concept_id start_date") == [
        (5, 0),
        (5, 100),
        (HYPERTENSION, 100),
        (VOMITING, 100),
    ]
    assert (counts["episodes"], counts["reaction_records_merged"], counts["findings_not_reactions"]) == (
        6,
        1,
        1,
    )
    assert (VOMITING, "Vomiting") in chart.read("concept", "concept_id name")


def test_gaps_agree_with_a_plain_loop(chart, own_gaps):
    rng = random.Random(1)
    expected = []
    for person in range(1, 21):
        starts = rng.choices(range(150), k=12)
        spans = [(start, start + rng.choice([0, 0, 3, 20])) for start in starts]
        rows = [{"condition_start_date": day(start), "condition_end_date": day(end)} for start, end in spans]
        chart.add(
            "condition_occurrence",
            *(row | {"person_id": person, "condition_concept_id": HEADACHE} for row in rows),
        )
        merged = []
        for start, end in sorted(spans):
            if merged and start <= merged[-1][2] + 10:
                merged[-1][2] = max(merged[-1][2], end)
            else:
                merged.append([person, start, end])
        expected += map(tuple, merged)
    chart.build(reactions=own_gaps)
    assert chart.episodes("person_id event_date end_date") == expected
    assert len(set(chart.episodes("episode_id"))) == len(expected)


def test_a_complaint_carried_from_visit_to_visit_is_one_episode(chart, own_gaps):
    """Visits are monthly. `x` marks those with the code, and `X` those where an episode should begin."""
    patterns = [
        "Xxxxxx......",
        "XXX.........",
        "X..X..X..X..",
        "Xxx.xxx.....",
        "Xxxx....X...",
        "XX.XX.......",
    ]
    for person, pattern in enumerate(patterns, 1):
        chart.visits(*range(0, 360, 30), person_id=person)
        chart.conditions(
            NAUSEA, *(30 * at for at, mark in enumerate(pattern) if mark != "."), person_id=person
        )
    chart.build(reactions=own_gaps)
    assert chart.episodes("person_id event_date") == [
        (person, 30 * at)
        for person, pattern in enumerate(patterns, 1)
        for at, mark in enumerate(pattern)
        if mark == "X"
    ]


def test_each_admission_is_a_new_episode(duck_chart):
    duck_chart.visits(0, 100, 200, 300, length=3, concept=9201)
    duck_chart.conditions(GI_BLEED, 1, 101, 201, 301)
    duck_chart.build()
    assert duck_chart.episodes("event_date inpatient") == [(at, True) for at in (1, 101, 201, 301)]


def test_a_condition_recoded_by_habit_has_one_onset_while_flares_stay(chart):
    for person in range(1, 8):
        chart.visits(*range(0, 240, 30), person_id=person)
        chart.conditions(4000 + person, *range(0, 240, 60), person_id=person)
        chart.conditions(HYPERTENSION, 0, 60, 120, 180, person_id=person)
        chart.conditions(ASTHMA, 30, 210, person_id=person)
    chart.build()
    rows = chart.read("diagnosis", "person_id concept_id start_date")
    assert [row[1:] for row in rows if row[0] == 1 and row[1] > 5000] == [
        (ASTHMA, 30),
        (ASTHMA, 210),
        (HYPERTENSION, 0),
    ]


def test_a_lab_onset_dates_a_diagnosis_known_only_to_its_stay(chart):
    for person in (1, 2):
        stay = chart.visits(0, length=9, concept=9201, person_id=person)
        chart.conditions(
            KIDNEY_INJURY, 0, condition_end_date=day(9), visit_occurrence_id=stay, person_id=person
        )
    chart.labs(CREATININE, "mg/dL", {3: 1.0, 4: 1.6})
    chart.build()
    assert chart.episodes("person_id event_date end_date precision source_table") == [
        (1, 4, 9, "day", "measurement"),
        (2, 0, 9, "stay", "condition_occurrence"),
    ]


def test_descendants_count_unless_chronic(chart):
    chart.concepts(
        "Condition", {1: "Bleeding esophageal varices", 2: "Chronic gastric oozing", 3: "Zorb, left"}
    )
    pairs = [(GI_BLEED, 1, 2), (GI_BLEED, 2, 1), (99, 3, 1)]
    add_rows(
        chart.db,
        "cdm.concept_ancestor",
        "ancestor_concept_id descendant_concept_id min_levels_of_separation",
        *pairs,
    )
    for concept in (1, 2, 3):
        chart.conditions(concept, 100 * concept)
    chart.build(extra_reactions=[99])
    assert chart.episodes() == [(99, 300), (GI_BLEED, 100)]


@pytest.fixture
def mixed(duck_chart):
    duck_chart.concepts("Condition", {1: "Zorbitis", 2: "Drug-induced rash", 3: "Essential hypertension"})
    for concept in (1, 2, 3, NAUSEA):
        duck_chart.conditions(concept, 0, 20)
    return duck_chart


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {RASH, NAUSEA}),
        ({"extra_reactions": [1, 2]}, {1, 2, NAUSEA}),
        ({"extra_reactions": [HYPERTENSION]}, {3, RASH, NAUSEA}),
        ({"extra_reactions": ["zorbitis", "Rash", "No such thing"]}, {1, RASH, NAUSEA}),
        ({"extra_reactions": [("ICD10CM", "I10")]}, {3, RASH, NAUSEA}),
        ({"screen_everything": True}, {1, 3, RASH, NAUSEA}),
    ],
)
def test_which_conditions_are_reactions(mixed, settings, expected):
    mixed.build(**settings)
    assert {reaction for reaction, _ in mixed.episodes()} == expected


@pytest.mark.slow
def test_a_users_list_replaces_the_shipped_one(mixed, tmp_path):
    file = tmp_path / "reactions.csv"
    file.write_text("name,gap_days\nzorbitis,\nskin rash,30\nNo such thing,\n")
    assert mixed.build(reactions=file)["listed_reactions_not_in_data"] == 1
    assert mixed.episodes() == [(1, 0), (1, 20), (RASH, 0)]
    file.write_text("concept_id\n3\n")
    mixed.build(reactions=file)
    assert mixed.episodes() == [(3, 0), (3, 20)]
    file.write_text("name\n")
    with pytest.raises(InputError, match="lists no reaction"):
        mixed.build(reactions=file)


def test_an_empty_cdm_gives_zeros(chart):
    assert set(chart.build().values()) == {0}


def test_settings_are_checked():
    with pytest.raises(InputError, match="cycle_gap_days must be at least 0"):
        CandidateSettings(cycle_gap_days=-1)


def test_a_lab_days_own_visit_does_not_hide_the_stay_around_it(duck_chart):
    duck_chart.visits(0, length=9, concept=9201)
    duck_chart.conditions(NAUSEA, 4, visit_occurrence_id=duck_chart.visits(4))
    duck_chart.build()
    assert duck_chart.episodes("inpatient") == [(True,)]


def test_a_sites_own_numbers_are_not_taken_for_standard_ids(chart):
    saline, diclofenac = 967823, 1124300
    chart.concepts("Condition", {NAUSEA: "Ingrowing nail", 5: "Nausea", RASH: "Rash of the trunk"})
    chart.concepts("Drug", {saline: "Zorbatide", diclofenac: "Metformin 500 mg tablet", 6: "Metformin"})
    for at, concept in enumerate((NAUSEA, 5, RASH)):
        chart.conditions(concept, 100 * at)
    chart.drugs(saline, (0, 9))
    chart.drugs(diclofenac, (20, 29))
    chart.drugs(6, (200, 209))
    chart.build()
    assert chart.episodes() == [(5, 100), (RASH, 200)]
    assert chart.read("treatment", "ingredient_id start_date") == [(6, 20), (6, 200), (saline, 0)]


def test_a_symptom_that_was_asked_about_and_not_affirmed_is_no_episode(chart):
    chart.concepts("Meas Value", {1: "Not detected (qualifier value)", 2: "Unknown", 3: "Mild"})
    answers = [(1, None), (2, None), (None, "No."), (None, " denied"), (None, "N"), (3, None), (None, "Yes")]
    for at, (concept, text) in enumerate(answers):
        asked = {"observation_date": day(100 * at), "observation_concept_id": NAUSEA}
        chart.add("observation", asked | {"value_as_concept_id": concept, "value_as_string": text})
    chart.build()
    assert chart.episodes() == [(NAUSEA, 500), (NAUSEA, 600)]


def headaches_seen_again(chart, next_dose=False):
    for person in range(1, 13):
        chart.conditions(HEADACHE, 0, 21, 200, person_id=person)
        chart.drugs(1125315, (19 if next_dose else 0, 20), person_id=person)


def test_a_reaction_that_the_site_codes_again_at_follow_up_is_one_episode(chart):
    headaches_seen_again(chart)
    chart.conditions(NAUSEA, 0, 21)
    chart.build()
    assert set(chart.episodes()) == {(HEADACHE, 0), (HEADACHE, 200), (NAUSEA, 0), (NAUSEA, 21)}


def test_a_repeat_after_the_next_cycle_is_no_follow_up(duck_chart):
    headaches_seen_again(duck_chart, next_dose=True)
    duck_chart.build()
    assert (HEADACHE, 21) in duck_chart.episodes()


def test_a_users_own_gap_is_never_widened(duck_chart, own_gaps):
    headaches_seen_again(duck_chart)
    duck_chart.build(reactions=own_gaps)
    assert (HEADACHE, 21) in duck_chart.episodes()
