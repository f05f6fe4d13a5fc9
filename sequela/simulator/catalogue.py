"""Names and concept ids. Symptoms and diseases are real; drugs are invented, as their effects are random."""

from typing import NamedTuple

from omop_adapter.errors import InputError
from omop_adapter.terms.lexicon import builtin_findings

# Far above the standard vocabulary's ids, and below the range that sites keep for themselves.
FIRST_DRUG_ID = 1_900_000_000
FIRST_PRODUCT_ID = 1_900_100_000
FIRST_SYMPTOM_ID = 1_900_200_000
FIRST_DISEASE_ID = 1_900_300_000
FIRST_FLARE_ID = 1_900_400_000

PRODUCTS_PER_DRUG = 2
SOLVENTS = ("Sodium chloride", "Water for injection")

# The first TREATED_SYMPTOMS each have a remedy, and can make a doctor stop a drug.
TREATED_SYMPTOMS = 3
SYMPTOMS = (
    "Nausea",
    "Diarrhea",
    "Pruritus",
    "Epistaxis",
    "Fatigue",
    "Headache",
    "Insomnia",
    "Rash",
    "Jaundice",
    "Edema",
    "Dizziness",
    "Constipation",
    "Cough",
    "Dyspnea",
    "Dry mouth",
    "Fever",
    "Myalgia",
    "Palpitations",
    "Tremor",
    "Abdominal pain",
)
NEVER_CODED = ("Insomnia", "Dry mouth")


class Disease(NamedTuple):
    name: str
    kind: str
    prevalence: float
    flares_per_year: float
    admitted: float
    """The share of flares that lead to a stay."""


DISEASES = (
    Disease("Pneumonia", "acute", 1, 0.07, 0.45),
    Disease("Urinary tract infection", "acute", 1, 0.14, 0.08),
    Disease("Cellulitis", "acute", 1, 0.07, 0.2),
    Disease("Influenza", "acute", 1, 0.08, 0.08),
    Disease("Acute sinusitis", "acute", 1, 0.12, 0),
    Disease("Diverticulitis", "acute", 1, 0.05, 0.35),
    Disease("Rheumatoid arthritis", "chronic", 0.1, 0.9, 0.03),
    Disease("Asthma", "chronic", 0.16, 0.8, 0.12),
    Disease("Chronic obstructive pulmonary disease", "chronic", 0.12, 1.0, 0.3),
    Disease("Crohn's disease", "chronic", 0.08, 0.9, 0.25),
    Disease("Multiple sclerosis", "chronic", 0.07, 0.7, 0.2),
    Disease("Type 2 diabetes mellitus", "chronic", 0.2, 0, 0),
    Disease("Essential hypertension", "chronic", 0.3, 0, 0),
    Disease("Breast cancer", "cancer", 0.05, 0, 0.2),
    Disease("Colorectal cancer", "cancer", 0.04, 0, 0.5),
    Disease("Non-Hodgkin lymphoma", "cancer", 0.035, 0, 0.4),
    Disease("Osteoarthritis", "treated_at_once", 0.2, 0, 0),
)

_OPENINGS = (
    "Zor Quel Vask Brul Jorn Kesp Wend Yarv Drov Skel Murv Alb Chask Elm Frend Glim Husp Ilv Lorb Nesk Orv "
    "Plim Rusk Thal Ulm Xant Barn Crisp Dwal Esk Flum Grond Hilb Isp Jesk Krell Lunt Mosp Nulv Osk Prand "
    "Quor Relb Snev Twil Urb Vrem Wosp Yelm Zusk Arv Blesk Cump"
)
_MIDDLES = "a o u i e ani ova ume ibo"
_ENDINGS = "brex quond vorn zult thask dwin skev plok murn grath fesk nuld yeld"


def drug_names(count: int) -> list[str]:
    """Names whose endings are no real drug class's stem."""
    # The three lengths share no factor, so stepping through all at once never repeats a name.
    parts = [syllables.split() for syllables in (_OPENINGS, _MIDDLES, _ENDINGS)]
    return ["".join(part[index % len(part)] for part in parts) for index in range(count)]


def symptom_names(count: int) -> list[str]:
    """The usual symptoms, then others from the built-in list of reactions."""
    listed = (entry.name for entry in builtin_findings() if entry.is_reaction)
    names = list(dict.fromkeys([*SYMPTOMS, *listed]))
    if count > len(names):
        raise InputError(f"symptoms must be at most {len(names)}, not {count}.")
    return names[:count]
