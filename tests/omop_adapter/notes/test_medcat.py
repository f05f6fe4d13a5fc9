import pandas as pd
import pytest

from omop_adapter.errors import InputError
from omop_adapter.notes.reading import read_notes
from tests.support import add_rows, rows_of

pytestmark = pytest.mark.slow

NOTE = "\U0001f912 Denies chest pain, reports nausea and headaches.\nMother has asthma.\nAllergies: aspirin"
COLUMNS = "start_offset end_offset lexical_variant concept_id negated other_person allergy affirmed"


def test_a_model_built_from_the_terms_agrees_with_the_dictionary(duck, add_notes):
    add_notes(duck, (1, 1, 0, NOTE))
    assert read_notes(duck)["mentions"] == 5
    by_dictionary = rows_of(duck, "results.mention", COLUMNS)

    assert read_notes(duck, medcat=True)["notes_read"] == 1
    assert rows_of(duck, "results.mention", COLUMNS) == by_dictionary
    assert "MedCAT" in rows_of(duck, "results.note_nlp", "nlp_system")[0][0]
    assert read_notes(duck, medcat=True)["notes_read"] == 0


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    from medcat.cat import CAT
    from medcat.config import Config
    from medcat.model_creation.cdb_maker import CDBMaker
    from medcat.vocab import Vocab

    config = Config()
    config.general.nlp.provider = "regex"
    names = [("111", "sore knee"), ("422587007", "feeling green"), ("C0015967", "fever"), ("222", "biopsy")]
    concepts = CDBMaker(config).prepare_csvs([pd.DataFrame(names, columns=["cui", "name"])])
    return CAT(concepts, Vocab(), config).save_model_pack(str(tmp_path_factory.mktemp("pack")))


@pytest.mark.parametrize("suffix", ["", ".zip"])
def test_a_sites_pack_is_linked_by_code_or_name(db, add_notes, pack, suffix):
    columns = "concept_id concept_name domain_id vocabulary_id concept_code standard_concept"
    add_rows(db, "cdm.concept", columns, (5, "Gonalgia", "Condition", "SNOMED", "111", "S"))
    add_notes(db, (1, 1, 0, "Sore knee and feeling green after biopsy. No fever."))

    assert read_notes(db, medcat=pack + suffix)["mentions_unlinked"] == 1
    assert rows_of(db, "results.mention", "concept_name lexical_variant negated") == [
        ("Fever", "fever", True),
        ("Gonalgia", "Sore knee", False),
        ("Nausea", "feeling green", False),
    ]


def test_a_bad_pack_is_named(duck, tmp_path):
    with pytest.raises(InputError, match="no such MedCAT model pack"):
        read_notes(duck, medcat=tmp_path / "pack.zip")
    (tmp_path / "pack.zip").write_text("not a zip")
    with pytest.raises(InputError, match=r"pack\.zip: MedCAT cannot load"):
        read_notes(duck, medcat=tmp_path / "pack.zip")
