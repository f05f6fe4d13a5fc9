"""A small hospital with known causes, fed straight into the work tables.

Drug CULPRIT causes bleeding, after a fall in platelets. Disease FLARE causes nausea, and leads to drug
BYSTANDER. Drug IRRITANT causes rash. Drug REMEDY is started on days of nausea. Drug IDLE does nothing.
"""

import numpy as np
import pandas as pd
import pyarrow as pa

from omop_adapter.events import build_events
from omop_adapter.terms.lookup import find_reactions
from tests.support import day

CULPRIT, BYSTANDER, IRRITANT, REMEDY, IDLE, FLARE, PLATELETS = 11, 12, 13, 14, 15, 21, 31
NAMES = {CULPRIT: "culprit", BYSTANDER: "bystander", IRRITANT: "irritant", REMEDY: "remedy", IDLE: "idle"}
REACTIONS = ["Bleeding", "Nausea", "Rash"]
DAYS, COURSE_DAYS, RISK_DAYS = 720, 40, 30


def plant(db, patients=400, shuffled=False):
    """Fill the work tables, and return the reactions' concept ids."""
    build_events(db)
    ids = find_reactions(db, REACTIONS)
    bleeding, nausea, rash = reactions = [ids[name][0] for name in REACTIONS]
    rng = np.random.default_rng(0)
    courses, episodes, diagnoses, labs = [], [], [], []
    for person in range(patients):
        starts = dict(
            zip([CULPRIT, IRRITANT, IDLE, FLARE], rng.integers(DAYS - 90, size=4).tolist(), strict=True)
        )
        starts = {cause: start for cause, start in starts.items() if rng.random() < 0.55}
        own = [(int(rng.integers(DAYS)), int(rng.choice(reactions))) for _ in range(rng.poisson(2))]
        for cause, reaction in [(CULPRIT, bleeding), (IRRITANT, rash), (FLARE, nausea)]:
            if cause in starts and rng.random() < 0.7:
                own.append((starts[cause] + int(rng.integers(21, 30)), reaction))
        if (flare := starts.pop(FLARE, None)) is not None:
            diagnoses.append((person, FLARE, flare, flare))
            if rng.random() < 0.6:
                starts[BYSTANDER] = flare
        for drug, start in starts.items():
            courses.append((person, drug, start, start + COURSE_DAYS))
            fall = 5 if drug == CULPRIT else 0
            labs += [(person, start + t, 250 - fall * t + rng.normal(0, 8)) for t in range(0, 21, 5)]
        courses += [(person, REMEDY, when, when) for when, reaction in own[:1] if reaction == nausea]
        episodes += [(person, when, reaction) for when, reaction in own]

    episodes = pd.DataFrame(episodes, columns=["person_id", "event_date", "reaction_concept_id"])
    if shuffled:
        episodes["reaction_concept_id"] = rng.permutation(episodes["reaction_concept_id"])
    # As in real data, each reaction is on record as a diagnosis too.
    diagnoses += [(person, reaction, when, when) for person, when, reaction in episodes.to_numpy()]
    _feed(db, patients, reactions, courses, episodes, diagnoses, labs)
    return reactions


def table(rows, columns=None, **constants):
    """Arrow rows in which columns named `*_date` are given as day numbers."""
    frame = pd.DataFrame(rows, columns=columns and columns.split()).assign(**constants)
    return pa.table(
        {
            name: pa.array([day(int(number)) for number in values], pa.date32())
            if name.endswith("_date")
            else pa.array(values)
            for name, values in frame.items()
        }
    )


def _feed(db, patients, reactions, courses, episodes, diagnoses, labs):
    people = {"person_id": range(patients)}
    courses = pd.DataFrame(courses, columns=["person_id", "ingredient_id", "start_date", "end_date"])
    episodes = episodes.assign(episode_id=2**59 + episodes.index, source_id=episodes.index)
    cases = episodes.merge(courses).query(f"start_date <= event_date <= end_date + {RISK_DAYS}")
    cases = cases.rename(
        columns={
            "ingredient_id": "drug_concept_id",
            "start_date": "exposure_start_date",
            "end_date": "exposure_end_date",
        }
    )
    names = NAMES | dict(zip(reactions, REACTIONS, strict=True)) | {FLARE: "Flare, acute"}
    db.append("work.concept", table(names.items(), "concept_id name"))
    sexes = np.resize([8532, 8507, 0], patients)
    db.append("work.subject", table(people, birth_date=-20_000, gender_concept_id=sexes))
    db.append("work.period", table(people, start_date=0, end_date=DAYS))
    db.append(
        "work.event",
        table(
            labs,
            "person_id start_date value_as_number",
            domain="measurement",
            concept_id=PLATELETS,
            precision="day",
        ),
    )
    db.upload("work.lab_kind", table([(PLATELETS, "platelets")], "concept_id lab"))
    db.upload("work.reaction", table({"concept_id": reactions, "reaction_concept_id": reactions}))
    db.upload("work.treatment", table(courses))
    db.upload("work.diagnosis", table(diagnoses, "person_id concept_id start_date end_date"))
    db.upload(
        "work.reaction_episode",
        table(episodes, precision="day", source_table="condition_occurrence", visit_occurrence_id=1),
    )
    db.upload("work.candidate", table(cases, drug_exposure_id=1))


def frame(db, name):
    return db.read(name).to_pandas()
