"""Builds a MedCAT model from the terms, or loads a site's pack and ties its concepts to the CDM's."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from medcat.cat import CAT
from medcat.config import Config
from medcat.model_creation.cdb_maker import CDBMaker
from medcat.vocab import Vocab

from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.files.sources import StrPath
from omop_adapter.notes.glossary import Concept, Glossary, Meaning
from omop_adapter.notes.medcat_linker import MedcatLinker
from omop_adapter.notes.names import needs_capitals, plural, searchable, without_tag
from omop_adapter.terms.lexicon import builtin_drugs, builtin_findings


def build_linker(glossary: Glossary) -> MedcatLinker:
    """An untrained model that needs no language pack. A meaning's code is the index of its first name."""
    first_with: dict[Meaning, int] = {}
    rows = [
        (str(first_with.setdefault(meaning, index)), spelling)
        for index, (name, meaning) in enumerate(zip(glossary.names, glossary.meanings, strict=True))
        # MedCAT would find "all" for "ALL".
        if not needs_capitals(name)
        for spelling in dict.fromkeys((name, plural(name)))
    ]
    config = Config()
    config.general.nlp.provider = "regex"
    concepts = CDBMaker(config).prepare_csvs([pd.DataFrame(rows, columns=["cui", "name"])])
    return MedcatLinker(CAT(concepts, Vocab(), config), {str(index): index for index in first_with.values()})


def load_pack(pack: StrPath) -> CAT:
    """A model pack, zipped or unpacked."""
    path = Path(pack)
    if not path.exists():
        raise InputError(f"{path}: there is no such MedCAT model pack")
    try:
        if path.is_dir():
            return CAT.load_model_pack(str(path))
        # Left to itself MedCAT unpacks beside the zip, and then ignores a newer zip of the same name.
        with TemporaryDirectory() as folder:
            shutil.unpack_archive(path, folder, "zip")
            return CAT.load_model_pack(folder)
    except Exception as error:  # MedCAT raises whatever its readers do.
        raise InputError(f"{path}: MedCAT cannot load this as a model pack ({error})") from error


def pack_meanings(db: Database, model: CAT, glossary: Glossary) -> dict[str, Meaning]:
    """The pack's codes that are findings or drugs: by SNOMED CT code, else by preferred name."""
    by_code: dict[str, Meaning] = {}
    for entry in builtin_findings() + builtin_drugs():
        by_code |= {
            code: glossary.meaning_of(entry.name) for system, code in entry.codes if system == "SNOMED"
        }
    for row in db.fetch("notes/snomed_codes").to_pylist():
        by_code[row["concept_code"]] = (
            Concept(row["concept_id"], without_tag(row["concept_name"]), "Condition"),
        )
    meanings = {}
    for code in sorted(model.cdb.cui2info):
        name = searchable(model.cdb.get_name(code))
        if meaning := by_code.get(code) or glossary.meaning_of(name or ""):
            meanings[code] = meaning
    return meanings
