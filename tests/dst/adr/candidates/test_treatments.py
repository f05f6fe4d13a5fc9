import pytest

from dst.adr.candidates import pair_cases
from dst.adr.candidates.remedies import read_remedies
from omop_adapter.terms.lexicon import builtin_drugs, builtin_findings
from tests.support import add_rows, day

ASPIRIN, WARFARIN, HEPARIN, SALINE, POTASSIUM_CHLORIDE = 1112807, 1310149, 1367571, 967823, 19049105
NAUSEA = 31967


def test_orders_administrations_and_cycles_are_one_treatment(chart):
    chart.drugs(ASPIRIN, (0, 9), (0, 0), (3, 3), (39, 45), (76, None))
    chart.drugs(WARFARIN, (5, None), (6, 8))
    counts = chart.build()
    assert chart.read("treatment", "ingredient_id start_date end_date end_inferred drug_exposure_id") == [
        (ASPIRIN, 0, 45, False, 1),
        (ASPIRIN, 76, 76, True, 5),
        (WARFARIN, 5, 8, False, 6),
    ]
    assert (counts["treatments"], counts["exposures_merged"]) == (3, 4)


def test_solvents_flushes_and_fluids_are_set_aside(chart, tmp_path):
    names = {
        1: "Sodium Chloride 0.9% 100 mL Bag",
        2: "heparin 10 UNT/ML Lock Flush",
        3: "Calcium Chloride 0.2 MG/ML / Potassium Chloride 0.3 MG/ML / Sodium Chloride 6 MG/ML",
        4: "Potassium Chloride 0.02 MEQ/ML / Sodium Chloride 9 MG/ML",
        5: "Aspirin 81 MG",
    }
    chart.concepts("Drug", names)
    ancestors = [(HEPARIN, 2), (SALINE, 3), (POTASSIUM_CHLORIDE, 3), (19036781, 3)]
    add_rows(chart.db, "cdm.concept_ancestor", "ancestor_concept_id descendant_concept_id", *ancestors)
    for drug in names:
        chart.drugs(drug, (100 * drug, 100 * drug))
    assert chart.build()["auxiliary_exposures"] == 5
    assert chart.read("treatment", "ingredient_id start_date") == [(ASPIRIN, 500), (POTASSIUM_CHLORIDE, 400)]
    file = tmp_path / "auxiliaries.csv"
    file.write_text("name\nEcotrin\n")
    chart.build(auxiliaries=file)
    assert {id_ for (id_,) in chart.read("treatment", "ingredient_id")} & {ASPIRIN, SALINE} == {SALINE}


def test_drugs_known_only_from_notes_are_opt_in(chart):
    chart.drugs(ASPIRIN, (0, 5))
    chart.mention(ASPIRIN, 100, "Drug")
    chart.mention(WARFARIN, 100, "Drug")
    chart.build()
    assert chart.read("treatment", "ingredient_id start_date") == [(ASPIRIN, 0)]
    assert chart.build(drugs_from_notes=True)["exposures_from_notes"] == 1
    assert chart.read("treatment", "ingredient_id start_date") == [(ASPIRIN, 0), (WARFARIN, 100)]


@pytest.mark.slow
def test_cases_pair_each_ingredient_once_up_to_the_boundary_days(chart):
    chart.conditions(NAUSEA, 100)
    for drug, spans in {
        1: [(0, 10)],
        2: [(0, 9)],
        3: [(100, 120)],
        4: [(101, 120)],
        5: [(20, 21), (60, 61)],
    }.items():
        chart.drugs(drug, *spans)
    stay = chart.visits(100, length=5, concept=9201, person_id=2)
    chart.conditions(NAUSEA, 100, condition_end_date=day(105), visit_occurrence_id=stay, person_id=2)
    chart.drugs(6, (105, 110), person_id=2)
    chart.drugs(7, (106, 110), person_id=2)
    chart.build()
    pair_cases(chart.db, risk_days=90)
    assert chart.read("candidate", "drug_concept_id exposure_start_date") == [
        (1, 0),
        (3, 100),
        (5, 60),
        (6, 105),
    ]


def test_remedies_are_known_under_the_sites_ids(duck_chart):
    duck_chart.concepts("Drug", {1: "Ondansetron"})
    duck_chart.drugs(1, (0, 0))
    duck_chart.build()
    remedies = duck_chart.read("remedy", "drug_concept_id reaction_concept_id")
    assert (1, NAUSEA) in remedies
    assert (ASPIRIN, NAUSEA) not in remedies


def test_every_remedy_names_entries_of_the_lexicon():
    remedies = read_remedies()
    assert remedies.keys() <= {entry.name for entry in builtin_findings() if entry.is_reaction}
    assert set().union(*remedies.values()) <= {
        name for e in builtin_drugs() for name in (e.name, e.drug_class)
    }
