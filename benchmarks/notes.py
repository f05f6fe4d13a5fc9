"""`sequela notes` beside MedCAT, on dictated notes of 1-2 KB and a vocabulary of 40,000 names.

python -m benchmarks.notes [--notes N] [--db URL]

Sequela's time is the whole command, from start-up to stored mentions with their context. MedCAT's is the CPU
time of linking alone, on its one thread, with no start-up, model building, context or storage, scaled from a
sample.
"""

import argparse
import json
import re
import sys
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.harness import measure, sequela, show
from benchmarks.notes_accuracy import DATA, read_mtsamples
from omop_adapter.database import Database
from omop_adapter.installation import install
from omop_adapter.notes.names import searchable
from omop_adapter.notes.obo import read_obo

NAMES = 40_000
NOTES_PER_PATIENT = 18
PEER_SAMPLE = 1_000
CHUNK_NOTES = 20_000

MEDCAT = """
import json, sys, time, pandas as pd
from medcat.cat import CAT
from medcat.config import Config
from medcat.model_creation.cdb_maker import CDBMaker
from medcat.vocab import Vocab
names, notes = json.load(open(sys.argv[1]))
config = Config()
config.general.nlp.provider = "regex"
model = CAT(CDBMaker(config).prepare_csvs([pd.DataFrame(names, columns=["cui", "name"])]), Vocab(), config)
started = time.process_time()
mentions = sum(len(model.get_entities(note)["entities"]) for note in notes)
print(time.process_time() - started, mentions)
"""


def vocabulary(data: Path) -> pd.DataFrame:
    """Usable names from two symptom ontologies: concept_id, name."""
    terms = [
        term for name in ("symp.obo", "hp.obo.gz") for term in read_obo(data / "lexicon-symptoms" / name)
    ]
    rows = [(id_, name) for id_, term in enumerate(terms, start=1) for name in (term.name, *term.synonyms)]
    names = pd.DataFrame([row for row in rows if searchable(row[1])], columns=["concept_id", "name"])
    return names[~names["name"].str.lower().duplicated()].head(NAMES)


def write_notes(db: Database, sentences: list[str], first_id: int, count: int, patients: int) -> list[str]:
    """Add notes that are each two runs of consecutive real sentences; return the last chunk's texts."""
    rng = np.random.default_rng(first_id)
    ends = np.cumsum([len(sentence) for sentence in sentences])
    for first in range(first_id, first_id + count, CHUNK_NOTES):
        ids = np.arange(first, min(first + CHUNK_NOTES, first_id + count))
        starts = rng.integers(len(sentences) - 100, size=(len(ids), 2))
        stops = np.searchsorted(ends, ends[starts] + rng.integers(400, 900, size=starts.shape))
        texts = [
            "".join(sentences[a:b] + sentences[c:d]) for (a, c), (b, d) in zip(starts, stops, strict=True)
        ]
        dates = [date(2020, 1, 1) + timedelta(days) for days in rng.integers(1500, size=len(ids)).tolist()]
        persons = rng.integers(patients, size=len(ids))
        db.append(
            "cdm.note",
            pa.table({"note_id": ids, "person_id": persons, "note_date": dates, "note_text": texts}),
        )
    return texts


def write_vocabulary(db: Database, names: pd.DataFrame) -> None:
    concepts = names.drop_duplicates("concept_id").rename(columns={"name": "concept_name"})
    concepts = concepts.assign(domain_id="Condition", standard_concept="S")
    synonyms = names.drop(concepts.index).rename(columns={"name": "concept_synonym_name"})
    db.append("cdm.concept", pa.Table.from_pandas(concepts, preserve_index=False))
    db.append("cdm.concept_synonym", pa.Table.from_pandas(synonyms, preserve_index=False))


def medcat_seconds(folder: Path, names: pd.DataFrame, notes: list[str]) -> tuple[float, int]:
    path = folder / "peer.json"
    path.write_text(json.dumps([names.astype(str).to_numpy().tolist(), notes]))
    seconds, mentions = measure(sys.executable, "-c", MEDCAT, path).output.split()
    return float(seconds), int(mentions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=200_000)
    parser.add_argument("--db", help="an empty database; a temporary DuckDB file by default")
    parser.add_argument("--data", type=Path, default=DATA)
    arguments = parser.parse_args()
    count, patients = arguments.notes, arguments.notes // NOTES_PER_PATIENT + 1
    names = vocabulary(arguments.data)
    sentences = re.findall(r"[^.]+\.\s*", "\n\n".join(read_mtsamples(arguments.data)))

    with TemporaryDirectory() as folder:
        target = arguments.db or str(Path(folder, "notes.duckdb"))
        db = Database(target)
        with db.transaction():
            install(db, create_cdm=True)
            write_vocabulary(db, names)
            sample = write_notes(db, sentences, 0, count, patients)[:PEER_SAMPLE]
        first = sequela("notes", "--db", target)
        with db.transaction():
            mentions = db.count("results.mention")
            write_notes(db, sentences, count, max(count // 100, 1), patients)
        again = sequela("notes", "--db", target)
        peer_seconds, peer_mentions = medcat_seconds(Path(folder), names, sample)

    peer_rate = len(sample) / peer_seconds
    rate = count / first.seconds
    show(
        f"{count:,} notes of {np.mean([len(note) for note in sample]):,.0f} characters, {len(names):,} names",
        ["Work", "Seconds", "CPU seconds", "Peak MB", "Notes/s", "Mentions/note", "Ratio (target 30x)"],
        [
            (
                "sequela notes",
                first.seconds,
                first.cpu_seconds,
                first.peak_megabytes,
                round(rate),
                mentions / count,
                f"{rate / peer_rate:.0f}x MedCAT, {count / first.cpu_seconds / peer_rate:.0f}x by CPU",
            ),
            (
                f"MedCAT, from {len(sample):,} notes",
                count / peer_rate,
                "",
                "",
                round(peer_rate),
                peer_mentions / len(sample),
                "",
            ),
            (
                "again after 1% more",
                again.seconds,
                again.cpu_seconds,
                again.peak_megabytes,
                "",
                "",
                f"{again.seconds / first.seconds:.2f} of the first",
            ),
        ],
    )


if __name__ == "__main__":
    main()
