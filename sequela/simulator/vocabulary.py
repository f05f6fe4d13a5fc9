"""The hospital's own small vocabulary, in which products roll up to ingredients."""

from enum import IntEnum

import numpy as np
import pandas as pd

from sequela.simulator import catalogue
from sequela.simulator.blueprint import Blueprint
from sequela.simulator.frames import repeat_rows
from sequela.simulator.labs import LABS

_VOCABULARY = "Simulated"
_LAST_VALID_DAY = int(np.datetime64("2099-12-31").astype(int))


class Standard(IntEnum):
    """The standard concepts that the records use."""

    MALE = 8507
    FEMALE = 8532
    INPATIENT = 9201
    OUTPATIENT = 9202
    UTF_8 = 32678
    EHR = 32817
    ADMINISTRATION = 32818
    BILLING = 32821
    DISPENSING = 32825
    ENCOUNTER = 32827
    NOTE = 32831
    PRESCRIPTION = 32838
    LAB = 32856
    ENGLISH = 4180186


_NAMED = (
    (Standard.MALE, "MALE", "Gender", "Gender", "Gender", "M"),
    (Standard.FEMALE, "FEMALE", "Gender", "Gender", "Gender", "F"),
    (Standard.INPATIENT, "Inpatient Visit", "Visit", "Visit", "Visit", "IP"),
    (Standard.OUTPATIENT, "Outpatient Visit", "Visit", "Visit", "Visit", "OP"),
)


def vocabulary_tables(blueprint: Blueprint) -> dict[str, dict]:
    """The columns of CONCEPT and CONCEPT_ANCESTOR."""
    drugs, diseases = blueprint.drugs, blueprint.diseases
    products = repeat_rows(drugs.reset_index(names="drug"), np.full(len(drugs), catalogue.PRODUCTS_PER_DRUG))
    form = np.where(products["role"].isin(["infusion", "solvent", "single_dose"]), "Injection", "Oral Tablet")
    product_names = products["name"] + " " + (10 * products["copy"] + 10).astype(str) + " MG " + form
    flaring = diseases[(diseases["kind"] == "chronic") & (diseases["flares_per_year"] > 0)]

    rows = list(_NAMED)
    for first_id, names, domain, concept_class in (
        (catalogue.FIRST_DRUG_ID, drugs["name"], "Drug", "Ingredient"),
        (catalogue.FIRST_PRODUCT_ID, product_names, "Drug", "Clinical Drug"),
        (catalogue.FIRST_SYMPTOM_ID, blueprint.symptoms["name"], "Condition", "Clinical Finding"),
        (catalogue.FIRST_DISEASE_ID, diseases["name"], "Condition", "Disorder"),
        (catalogue.FIRST_FLARE_ID, flaring["name"] + " with acute exacerbation", "Condition", "Disorder"),
    ):
        for row, name in names.items():
            rows.append((first_id + row, name, domain, _VOCABULARY, concept_class, f"S{first_id + row}"))
    for lab in LABS.itertuples():
        rows.append((lab.concept_id, lab.name, "Measurement", "LOINC", "Lab Test", lab.loinc))
    for lab in LABS.itertuples():
        rows.append((lab.unit_concept_id, lab.unit, "Unit", "UCUM", "Unit", lab.unit))
    columns = ["concept_id", "concept_name", "domain_id", "vocabulary_id", "concept_class_id", "concept_code"]
    concepts = pd.DataFrame(rows, columns=columns)

    own = concepts["concept_id"][concepts["vocabulary_id"] == _VOCABULARY].to_numpy()
    parents = np.concatenate(
        [catalogue.FIRST_DRUG_ID + products["drug"], catalogue.FIRST_DISEASE_ID + flaring.index]
    )
    children = np.concatenate(
        [catalogue.FIRST_PRODUCT_ID + products.index, catalogue.FIRST_FLARE_ID + flaring.index]
    )
    levels = np.repeat([0, 1], [len(own), len(parents)])
    return {
        "concept": dict(concepts.items())
        | {"standard_concept": "S", "valid_start_date": 0, "valid_end_date": _LAST_VALID_DAY},
        "concept_ancestor": {
            "ancestor_concept_id": np.concatenate([own, parents]),
            "descendant_concept_id": np.concatenate([own, children]),
            "min_levels_of_separation": levels,
            "max_levels_of_separation": levels,
        },
    }
