"""FHIR code systems as OMOP vocabularies, and codes as those vocabularies spell them."""

from __future__ import annotations

import re

SNOMED = "http://snomed.info/sct"
UCUM = "http://unitsofmeasure.org"

_SYSTEMS = {
    "SNOMED": "snomed.info/sct urn:oid:2.16.840.1.113883.6.96",
    "LOINC": "loinc.org urn:oid:2.16.840.1.113883.6.1",
    "RxNorm": "www.nlm.nih.gov/research/umls/rxnorm urn:oid:2.16.840.1.113883.6.88",
    "UCUM": "unitsofmeasure.org urn:oid:2.16.840.1.113883.6.8",
    "ICD10CM": "hl7.org/fhir/sid/icd-10-cm urn:oid:2.16.840.1.113883.6.90 mimic-diagnosis-icd10",
    "ICD10": "hl7.org/fhir/sid/icd-10 urn:oid:2.16.840.1.113883.6.3",
    "ICD10GM": "fhir.de/codesystem/bfarm/icd-10-gm fhir.de/codesystem/dimdi/icd-10-gm",
    "ICD10PCS": "www.cms.gov/medicare/coding/icd10 urn:oid:2.16.840.1.113883.6.4 "
    "hl7.org/fhir/sid/icd-10-pcs mimic-procedure-icd10",
    "ICD9CM": "hl7.org/fhir/sid/icd-9-cm urn:oid:2.16.840.1.113883.6.103 mimic-diagnosis-icd9",
    "ICD9Proc": "urn:oid:2.16.840.1.113883.6.104 mimic-procedure-icd9",
    "CPT4": "www.ama-assn.org/go/cpt urn:oid:2.16.840.1.113883.6.12",
    "HCPCS": "www.cms.gov/medicare/coding/hcpcsreleasecodesets urn:oid:2.16.840.1.113883.6.285",
    "CVX": "hl7.org/fhir/sid/cvx urn:oid:2.16.840.1.113883.12.292",
    "NDC": "hl7.org/fhir/sid/ndc urn:oid:2.16.840.1.113883.6.69 mimic-medication-ndc",
    "ATC": "www.whocc.no/atc urn:oid:2.16.840.1.113883.6.73 fhir.de/codesystem/bfarm/atc",
    "MedDRA": "terminology.hl7.org/codesystem/mdr urn:oid:2.16.840.1.113883.6.163",
    "dm+d": "dmd.nhs.uk",
}
_VOCABULARIES = {system: name for name, systems in _SYSTEMS.items() for system in systems.split()}
_PREFIX = re.compile(r"^https?://(mimic\.mit\.edu/fhir/mimic/codesystem/)?")

# The vocabulary that a domain's standard concepts come from is tried first.
_FIRST_CHOICE = {"Drug": "RxNorm", "Measurement": "LOINC", "Observation": "LOINC"}


def vocabulary_of(system: str | None, domain: str) -> str:
    """The OMOP vocabulary, or the system itself where OMOP has none."""
    vocabulary = _VOCABULARIES.get(_PREFIX.sub("", (system or "").lower()).rstrip("/"), system or "Local")
    return "ICD9Proc" if (vocabulary, domain) == ("ICD9CM", "Procedure") else vocabulary


def preference_of(vocabulary: str, domain: str) -> int:
    if vocabulary == _FIRST_CHOICE.get(domain):
        return 0
    if vocabulary == "SNOMED":
        return 1
    return 2 if vocabulary in _SYSTEMS else 3


def spelt_for(vocabulary: str, code: str) -> str:
    """ICD codes with their dot, and NDCs as 11 digits."""
    if vocabulary == "NDC" and code.count("-") == 2:
        return "".join(part.zfill(width) for part, width in zip(code.split("-"), (5, 4, 2), strict=True))
    if vocabulary in ("ICD10CM", "ICD10", "ICD10GM", "ICD9CM", "ICD9Proc") and "." not in code:
        stem = 2 if vocabulary == "ICD9Proc" else 4 if (vocabulary, code[0]) == ("ICD9CM", "E") else 3
        return f"{code[:stem]}.{code[stem:]}".rstrip(".")
    return code
