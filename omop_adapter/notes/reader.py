"""A way of reading notes: the linker and its terms, with an id that changes when its results may."""

from functools import cache, cached_property
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from omop_adapter.database import Database
from omop_adapter.files.sources import StrPath
from omop_adapter.ids import stable_id
from omop_adapter.notes.annotator import Annotator
from omop_adapter.notes.dictionary import Dictionary
from omop_adapter.notes.glossary import Glossary
from omop_adapter.notes.medcat_linker import MedcatLinker
from omop_adapter.workers import available_cores


class DictionaryReader:
    """Looks names up. Its id leaves the terms out, because `changed_terms` follows those one by one."""

    system = "Sequela dictionary"
    threads = min(available_cores(), 4)
    unlinked = 0

    def __init__(self, glossary: Glossary) -> None:
        self._glossary = glossary
        self.reader_id = stable_id(_own_source())

    @cached_property
    def annotator(self) -> Annotator:
        return Annotator(Dictionary(self._glossary.names), self._glossary.meanings)


class MedcatReader:
    """Links with a site's pack, or with a model built from the terms once a note needs it."""

    threads = 1

    def __init__(self, db: Database, glossary: Glossary, pack: StrPath | None) -> None:
        from omop_adapter.notes import medcat_models

        self.system = f"Sequela with MedCAT {version('medcat')}"
        self._glossary = glossary
        self._meanings = glossary.meanings
        self._linker: MedcatLinker | None = None
        model_identity: object = glossary.names
        if pack is not None:
            model = medcat_models.load_pack(pack)
            meanings = medcat_models.pack_meanings(db, model, glossary)
            self._meanings = list(meanings.values())
            self._linker = MedcatLinker(model, {code: label for label, code in enumerate(meanings)})
            model_identity = _file_states(Path(pack))
        # MedCAT corrects spelling, so a changed term may turn up in any note.
        self.reader_id = stable_id(f"{_own_source()}{self.system}{model_identity}{self._meanings}")

    @cached_property
    def annotator(self) -> Annotator:
        from omop_adapter.notes.medcat_models import build_linker

        self._linker = self._linker or build_linker(self._glossary)
        return Annotator(self._linker, self._meanings)

    @property
    def unlinked(self) -> int:
        return self._linker.unlinked if self._linker else 0


Reader = DictionaryReader | MedcatReader


def _file_states(pack: Path) -> list[tuple[str, int, int]]:
    paths = sorted(path for path in (pack, *pack.rglob("*")) if path.is_file())
    return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]


@cache
def _own_source() -> str:
    """The code and rules of this package: any change to them may change what a note yields."""
    paths = [path for path in files(__package__).iterdir() if path.name.endswith((".py", ".toml"))]
    return "".join(path.read_text(encoding="utf-8") for path in sorted(paths, key=lambda path: path.name))
