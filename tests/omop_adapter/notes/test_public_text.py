"""The rules on public notes that were written, or labelled, by others."""

from benchmarks.notes_accuracy import judge, read_negex, scores
from fhir_adapter import is_fhir, load_fhir
from omop_adapter.files.sources import walk
from omop_adapter.notes.reading import read_notes
from omop_adapter.record_counts import LoadLedger


def test_negation_on_the_development_half_of_the_negex_kit(shared_data):
    # The other half is left to the benchmark, so that passing a test is never a reason to tune to it.
    rows, _ = read_negex(shared_data)
    rows = rows[~rows["held_out"]]
    *_, f1 = scores(rows["truth"], judge(rows)["negated"].astype(bool))
    assert f1 >= 0.975


def test_each_synthea_complaint_is_affirmed_once_however_often_it_is_carried_forward(duck, shared_data):
    load_fhir(duck, list(filter(is_fhir, walk(shared_data / "fhir-bulk-10"))), LoadLedger(duck, 1))
    read_notes(duck)
    mentions = duck.read("results.mention").to_pandas()

    complaints = mentions[mentions["section"] == "chief complaint"]
    assert len(complaints) > 1000
    assert set(complaints.groupby(["person_id", "concept_id"])["affirmed"].sum()) == {1}
    # Synthea's present illness is one list that follows "has a history of".
    assert not mentions.loc[mentions["section"].isin(["present illness", "allergies"]), "affirmed"].any()
