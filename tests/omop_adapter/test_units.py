import zipfile

import pandas as pd
import pytest

from omop_adapter.units import UCUM_CODES, conversion, parse_unit


@pytest.mark.parametrize(
    ("value", "source", "expected", "target"),
    [
        (1.2, "mg/dL", 12, "mg/L"),
        (14, "g/dL", 140, "g/L"),
        (14, "GM/DL", 14, "g/dL"),
        (3, "mg/100mL", 3, "mg/dL"),
        (88, "µmol/L", 0.088, "mmol/L"),
        (5, "mM", 5, "mmol/L"),
        (7, "mcg/mL", 7, "mg/L"),
        (250, "K/uL", 250, "10*9/L"),
        (250, "x10^3/mm3", 250_000, "{cells}/uL"),
        (250, "10³/µL", 250, "10E9/L"),
        (4.5, "m/uL", 4.5, "10*12/L"),
        (140, "mEq/L", 140, "10*-3.eq/L"),
        (40, "IU/L", 40, "[U]/L"),
        (1, "ukat/L", 60, "U/L"),
        (2, "uIU/mL", 2, "m[IU]/L"),
        (98.6, "[degF]", 37, "Cel"),
        (-40, "°C", -40, "F"),
        (1, "[lb_av]", 0.45359237, "kg"),
        (70, "in", 177.8, "cm"),
        (760, "mm Hg", 101.325, "kPa"),
        (10, "cmH2O", 0.980665, "kPa"),
        (2400, "mg/(24.h)", 2.4, "g/d"),
        (2400, "mg/24hr", 100, "mg/h"),
        (72, "bpm", 72, "{beats}/min"),
        (60, "mL/min/1.73m2", 60, "mL/min/(173.10*-2.m2)"),
        (60, "mL/min/{1.73_m2}", 1, "mL/s/1.73 m²"),
        (25, "kg/m2", 2.5, "g/cm2"),
        (30, "mg/g", 30, "ug/mg"),
        (3, "furlongs", 3, "furlongs"),
        (3, "N/A", 3, None),
    ],
)
def test_units_of_one_dimension_convert(value, source, expected, target):
    factor, offset = conversion(source, target)
    assert value * factor + offset == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("mg/dL", "mmol/L"),
        ("mEq/L", "mmol/L"),
        ("%", "mmol/mol"),
        ("mg/g", "mmol/mol"),
        ("mg/dL", None),
        ("1", None),
        ("ng/mL{FEU}", "ng/mL{DDU}"),
        ("ng/mL FEU", "ng/mL"),
        ("mL/min", "mL/min/1.73m2"),
        ("G/L", "g/L"),
        ("mM", "mm"),
        ("/[HPF]", "/[LPF]"),
        ("log10 IU/mL", "IU/mL"),
        ("mg/0.5mL", "mg/mL"),
        ("mg/1.5mL", "mg/mL"),
        ("furlongs", "fathoms"),
    ],
)
def test_other_units_are_kept_apart(source, target):
    assert conversion(source, target) is None


def test_a_unit_converts_to_its_synonym_exactly():
    assert conversion("ng/mL", "ug/L") == (1.0, 0.0)


@pytest.mark.parametrize("text", ["10*999999999/L", "/0", "m" * 10_000, "{", "((", "\x00"])
def test_nonsense_is_unrecognised(text):
    assert not parse_unit(text).recognised


def test_built_in_unit_concepts_match_the_vocabulary(shared_data):
    with zipfile.ZipFile(shared_data / "omop-synthea27nj" / "Synthea27Nj_5.4.zip") as archive:
        name = next(name for name in archive.namelist() if name.split("/")[-1] == "CONCEPT.csv")
        codes = pd.read_csv(archive.open(name), index_col="concept_id")["concept_code"]
    assert codes[list(UCUM_CODES)].to_dict() == UCUM_CODES
    assert all(parse_unit(code).recognised for code in UCUM_CODES.values())


@pytest.mark.parametrize(
    ("written", "meant"),
    [("x10(3)/mcL", "10*9/L"), ("K/cmm", "10*9/L"), ("M/cmm", "10*12/L"), ("mg/dL (calc)", "mg/dL")],
)
def test_the_spellings_of_laboratory_systems(written, meant):
    assert conversion(written, meant) == (1, 0)
