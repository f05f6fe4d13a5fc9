"""Clinical notes: true complaints among denied, past, relatives' and copied-forward ones."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sequela.simulator.blueprint import Blueprint
from sequela.simulator.frames import by_chance, each_day, look_up, repeat_rows, stack

_OPENINGS = ("Seen in person today.", "Progress note.", "Interval review.", "Attended with a companion.")
_COMPLAINTS = tuple(
    opening + detail
    for opening in (
        "Patient reports {}",
        "Complains of {}",
        "Presents with {}",
        "Has developed {}",
        "Now troubled by {}",
        "Describes new {}",
    )
    for detail in (
        *(f" since {time}." for time in ("this morning", "waking", "breakfast", "midday", "dawn")),
        *(f", rated {score} out of 10." for score in range(2, 9)),
        *(f" for about {hours} hours." for hours in range(2, 10)),
    )
)
# Each with the share of notes that hold one.
_DISTRACTORS = (
    (0.6, ("Denies {}.", "No {}.", "Negative for {}.", "There is no evidence of {}.", "Has not had any {}.")),
    (0.12, ("History of {} many years ago.", "Past medical history of {}.", "Remote history of {}.")),
    (0.1, ("Mother has {}.", "Family history of {}.", "The patient's brother suffers from {}.")),
    (0.1, ("Return if {} develops.", "Advised to call in case of {}.")),
)
_PRESCRIPTIONS = ("Started {}.", "Prescribed {} today.", "Begin {} as directed.")
_ROUTINE = (
    "Vital signs were taken by the nurse and entered in the chart.",
    "The medication list was reconciled with the pharmacy record.",
    "Alert and oriented, and speaks in full sentences.",
    "Heart sounds are regular and both lungs are clear on auscultation.",
    "The abdomen is soft, with ordinary bowel sounds.",
    "Lives at home and manages daily activities independently.",
    "Diet, exercise and sleep habits were discussed at some length.",
    "Recent results were reviewed together and all questions were answered.",
    "The care plan was explained, and the patient agrees with it.",
    "A summary of this visit will be sent to the referring practice.",
    "Immunisations and screening are up to date according to the registry.",
    "The next appointment will be arranged through the front desk.",
)
_UNPADDED_BYTES = 60


def write_notes(
    blueprint: Blueprint,
    visits: pd.DataFrame,
    events: pd.DataFrame,
    courses: pd.DataFrame,
    rng: np.random.Generator,
) -> tuple[pd.DataFrame, pa.Array]:
    """One note per (person, day), in that order, and the notes' texts."""
    settings = blueprint.settings
    chance_noted = events["recorded_as"].map({"note": 1, "code": 0.5, "bill": 0, "nothing": 0})
    complaints = by_chance(events, chance_noted, rng)
    routine = by_chance(each_day(visits), settings.notes, rng)
    notes = stack([complaints, routine], ["person", "day"]).drop_duplicates()
    notes = notes.sort_values(["person", "day"], ignore_index=True).reset_index(names="note")

    book = _Phrasebook(rng)
    symptom_names = blueprint.symptoms["name"].str.lower()
    complaints = complaints.merge(notes, on=["person", "day"])
    said = book.say(complaints, _COMPLAINTS, symptom_names, complaints["symptom"])
    sentences = [book.say(notes, _OPENINGS), said, _copied_forward(said, notes, rng)]
    for share, templates in _DISTRACTORS:
        chosen = by_chance(notes, share, rng)
        chosen["symptom"] = rng.integers(len(symptom_names), size=len(chosen))
        # A note does not deny what it reports.
        pair = ["note", "symptom"]
        chosen = chosen[
            ~pd.MultiIndex.from_frame(chosen[pair]).isin(pd.MultiIndex.from_frame(complaints[pair]))
        ]
        sentences.append(book.say(chosen, templates, symptom_names, chosen["symptom"]))
    started = courses.merge(notes, left_on=["person", "start"], right_on=["person", "day"])
    sentences.append(book.say(started, _PRESCRIPTIONS, blueprint.drugs["name"].str.lower(), started["drug"]))
    padding = max(settings.note_bytes - _UNPADDED_BYTES, 0) / np.mean([len(text) + 1 for text in _ROUTINE])
    sentences.append(book.say(repeat_rows(notes, rng.poisson(padding, len(notes))), _ROUTINE))
    return notes, book.join(stack(sentences, ["note", "sentence"]), len(notes))


def _copied_forward(said: pd.DataFrame, notes: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Some complaints are pasted, word for word, into the patient's next few notes."""
    pasted = by_chance(said, 0.2, rng)
    pasted = repeat_rows(pasted, rng.integers(1, 4, len(pasted)))
    target = pasted["note"] + pasted["copy"] + 1
    last_note = look_up(notes.groupby("person")["note"].transform("max"), pasted["note"])
    return pasted.assign(note=target)[target <= last_note]


class _Phrasebook:
    """Numbers every sentence that can be said, so that notes are assembled from integers."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._texts: list[str] = []

    def say(
        self,
        notes: pd.DataFrame,
        templates: Sequence[str],
        names: Sequence[str] = ("",),
        name: pd.Series | int = 0,
    ) -> pd.DataFrame:
        """(note, sentence): for each row, a random template filled with `names[name]`."""
        first = len(self._texts)
        self._texts += [template.format(text) for text in names for template in templates]
        template = self._rng.integers(len(templates), size=len(notes))
        return notes[["note"]].assign(sentence=first + name * len(templates) + template)

    def join(self, sentences: pd.DataFrame, notes: int) -> pa.Array:
        ordered = sentences.sort_values("note", kind="stable")
        offsets = np.searchsorted(ordered["note"], np.arange(notes + 1))
        texts = pa.array(self._texts, pa.large_string()).take(ordered["sentence"].to_numpy())
        return pc.binary_join(
            pa.LargeListArray.from_arrays(offsets, texts), pa.scalar(" ", pa.large_string())
        )
