"""The standard concept ids that Sequela relies on, so that it works without a vocabulary."""

FIRST_LOCAL_ID = 2_000_000_000

NLP_TYPE = 32858
ALGORITHM_TYPE = 32880

# Claims, facility and inpatient claims with their details and headers, billing and discharge records.
BILLING_TYPES = (32810, 32821, 32823, 32824, 32844, 32845, 32846, 32853, 32854, 32855)

# Inpatient visit, emergency room and inpatient visit, inpatient hospital, intensive care.
INPATIENT_VISITS = (9201, 262, 8717, 32037)
# Outpatient visit and hospital, office, clinic, home and telehealth visits: no stay, however long.
OUTPATIENT_VISITS = (9202, 8756, 581477, 38004207, 581476, 722455, 5083)

NO = 4188540
UNKNOWN = 4129922
# The answers, SNOMED's and LOINC's, that make an observation of a symptom its denial.
DENIALS = {
    NO: "No",
    45878245: "No",
    4132135: "Absent",
    45884086: "Absent",
    9189: "Negative",
    45878583: "Negative",
    4124462: "None",
    45878582: "None",
}

ADVERSE_REACTION_TO_DRUG = 441207
UTF8_ENCODING = 32678
ENGLISH = 4180186
# Every fixed concept in written-back rows: those above, and the domains and relationships in sql/write_back/.
WRITTEN_CONCEPTS = (
    *(0, ADVERSE_REACTION_TO_DRUG, ALGORITHM_TYPE, UTF8_ENCODING, ENGLISH),
    *(13, 19, 21, 27, 5085),
    *(44818768, 44818866, 44818770, 44818868, 44818890, 44818792),
)
# Those of CDM 5.4's event fields, which name the table of a linked row.
FIELD_CONCEPTS = (1147127, 1147138, 1147156, 1147165)

# The source value of what Sequela writes. It marks those rows even after they leave this database.
WRITE_BACK_MARKER = "sequela:adverse-reaction"
STUDY_MARKER = "sequela:study"
OUR_MARKERS = (WRITE_BACK_MARKER, STUDY_MARKER)

NAMES = {
    8507: "Male",
    8532: "Female",
    8515: "Asian",
    8516: "Black or African American",
    8527: "White",
    8557: "Native Hawaiian or other Pacific Islander",
    8657: "American Indian or Alaska Native",
    1546847: "More than one race",
    38003563: "Hispanic or Latino",
    38003564: "Not Hispanic or Latino",
    262: "Emergency room and inpatient visit",
    8717: "Inpatient hospital",
    8870: "Hospital emergency room",
    8883: "Ambulatory surgical center",
    581385: "Observation room",
    38004207: "Ambulatory clinic",
    9201: "Inpatient visit",
    9202: "Outpatient visit",
    9203: "Emergency room visit",
    32037: "Intensive care",
    581476: "Home visit",
    722455: "Telehealth",
    4188539: "Yes",
    **DENIALS,
    UNKNOWN: "Unknown",
    ADVERSE_REACTION_TO_DRUG: "Adverse reaction to drug",
}
