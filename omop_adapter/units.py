"""Units of measure: which spellings can be converted into one another, and how.

The grammar is UCUM's, widened to what laboratories type. Two units convert only when no knowledge of the
analyte is needed: mg/dL and g/L do, mg/dL and mmol/L do not. Unlike UCUM, quotients never cancel (HbA1c in
% is not a multiple of HbA1c in mmol/mol) and annotations count (ng/mL{FEU} is not ng/mL{DDU}).
"""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import TYPE_CHECKING

import pyarrow as pa

if TYPE_CHECKING:
    from omop_adapter.database import Database

# Common OMOP unit concepts, for a CDM that comes without its vocabulary.
UCUM_CODES = {
    8482: "pH", 8504: "g", 8505: "h", 8510: "[U]", 8511: "wk", 8512: "d", 8519: "L", 8523: "{ratio}",
    8541: "/min", 8550: "min", 8554: "%", 8555: "s", 8564: "pg", 8576: "mg", 8582: "cm", 8583: "fL",
    8587: "mL", 8588: "mm", 8617: "m2", 8636: "g/L", 8645: "[U]/L", 8647: "/uL", 8698: "L/min", 8713: "g/dL",
    8723: "mg/g", 8725: "ng/L", 8729: "pmol/L", 8734: "10*12/L", 8736: "nmol/L", 8739: "[lb_us]",
    8748: "ug/L", 8749: "umol/L", 8751: "mg/L", 8752: "mm/h", 8753: "mmol/L", 8763: "[U]/mL",
    8784: "{cells}/uL", 8785: "/mm3", 8786: "/[HPF]", 8795: "mL/min", 8815: "10*6/uL", 8817: "ng/dL",
    8837: "ug/dL", 8840: "mg/dL", 8842: "ng/mL", 8845: "pg/mL", 8848: "10*3/uL", 8859: "ug/mL",
    8861: "mg/mL", 8862: "mosm/kg", 8876: "mm[Hg]", 8923: "[iU]/L", 8961: "10*3/mm3", 8985: "[iU]/mL",
    9289: "[degF]", 9327: "[in_i]", 9330: "[in_us]", 9373: "[oz_av]", 9444: "10*9/L", 9448: "a",
    9529: "kg", 9531: "kg/m2", 9546: "m", 9557: "10*-3.eq/L", 9579: "mmol/mol", 9580: "mo", 9593: "ms",
    586323: "Cel", 720870: "mL/min/(173.10*-2.m2)", 44777602: "kPa", 44777604: "L/L",
}  # fmt: skip

_PREFIXES = {"": 0, "k": 3, "d": -1, "c": -2, "m": -3, "u": -6, "mc": -6, "n": -9, "p": -12, "f": -15}
# Each row: spellings in lower case, base unit, size in that base.
_METRIC_ATOMS = [
    ("g gm gram grams", "g", "1"),
    ("l liter litre", "L", "1"),
    ("m meter metre", "m", "1"),
    ("s sec", "s", "1"),
    ("mol", "mol", "1"),
    ("eq", "eq", "1"),
    ("osm osmol", "osm", "1"),
    ("u [u] iu [iu] unit units", "U", "1"),  # Laboratories use U and IU alike for a given test.
    ("kat", "U", "6e7"),
    ("pa", "Pa", "1"),
]
_PLAIN_ATOMS = [
    ("second seconds", "s", "1"),
    ("min mins minute minutes", "s", "60"),
    ("h hr hrs hour hours", "s", "3600"),
    ("d day days", "s", "86400"),
    ("wk week weeks", "s", "604800"),
    ("mo month months", "s", "2629800"),
    ("a y yr year years", "s", "31557600"),
    ("[lb_av] [lb_us] lb lbs pound pounds", "g", "453.59237"),
    ("[oz_av] oz", "g", "28.349523125"),
    ("[in_i] [in_us] in inch inches", "m", "0.0254"),
    ("[ft_i] ft", "m", "0.3048"),
    ("mm3 cumm cmm", "L", "1e-6"),
    ("cm3 cc", "L", "1e-3"),
    ("mm[hg] mmhg torr", "Pa", "133.322"),
    ("cm[h2o] cmh2o", "Pa", "98.0665"),
    ("% percent", "%", "1"),
    ("[hpf] hpf", "HPF", "1"),
    ("[lpf] lpf", "LPF", "1"),
    ("[ph] ph", "pH", "1"),
    ("# cells count counts beat beats breath breaths {#} {cells} {count} {counts} {beat} {beats} {breath} "
     "{breaths} {calc}", "", "1"),
]  # fmt: skip
_ATOMS = {
    prefix + spelling: (base, Fraction(size) * Fraction(10) ** power)
    for spellings, base, size in _METRIC_ATOMS
    for spelling in spellings.split()
    for prefix, power in _PREFIXES.items()
} | {spelling: (base, Fraction(size)) for names, base, size in _PLAIN_ATOMS for spelling in names.split()}

_CELSIUS = {"cel", "c", "°c", "degc", "[degc]", "celsius"}
_FAHRENHEIT = {"[degf]", "f", "°f", "degf", "fahrenheit"}
_NO_UNIT = {"", "n/a", "na", "none", "null", "-"}
# Lower case would change what these mean: G/L is 10*9/L in one laboratory and g/L in the next.
_CASE_MATTERS = {
    "mM": "mmol/L", "uM": "umol/L", "nM": "nmol/L", "pM": "pmol/L", "M": "{M}", "G/L": "{G}/L",
    "G/l": "{G}/L", "MU": "{MU}", "MIU": "{MIU}",
}  # fmt: skip
_RESPELLINGS = [
    (r"^(k|thous?|thousand)/(?=ul|mcl|mm3|cu?mm)", "10*3/"),
    (r"^(m|mill?|million)/(?=ul|mcl|mm3|cu?mm)", "10*6/"),
    (r"^[x*]?10[\^e*](?=-?\d)", "10*"),
    (r"^[x*]?10\((\d+)\)", r"10*\1"),
    (r"\(calc\)$", ""),
    (r"^bpm$", "/min"),
    (r"/[({]?(1\.73[._]?m\^?2|173\.10\*-2\.m2)[)}]?$", "/{bsa}"),
]
_TERM = re.compile(
    r"(?P<operator>[./]?)(?:10\*(?P<power>-?\d{1,2})(?!\d)|(?P<number>[1-9]\d{0,5})(?!\.?\d)"
    r"|(?P<note>\{[^}]*\})|(?P<atom>(?:[cm]m3|cmh2o|\[[^\]]*\]|[a-z%#])+)(?:\^?(?P<exponent>[23]))?)"
    r"|(?P<open>/\()|(?P<close>\))"
)
_LONGEST_SPELLING = 100


@dataclass(frozen=True)
class Unit:
    """A value `v` in this unit is `v * scale + shift` in the base unit of its dimension."""

    code: str
    dimension: str
    scale: Fraction = Fraction(1)
    shift: Fraction = Fraction(0)
    recognised: bool = True


@cache
def parse_unit(text: str | None) -> Unit:
    """Read a unit. One that is missing or not understood converts only to itself."""
    code = (text or "").strip()
    # The caret keeps 10³ from being normalised to 103.
    plain = unicodedata.normalize("NFKC", re.sub("(?<=10)(?=[¹²³⁴-⁹])", "^", code))
    plain = plain.replace("\N{GREEK SMALL LETTER MU}", "u").replace(" ", "")
    plain = _CASE_MATTERS.get(plain, plain).lower()
    if plain in _NO_UNIT:
        return Unit("", "")
    if plain in _CELSIUS:
        return Unit(code, "Cel")
    if plain in _FAHRENHEIT:
        return Unit(code, "Cel", Fraction(5, 9), Fraction(-160, 9))
    if len(code) <= _LONGEST_SPELLING:
        for pattern, replacement in _RESPELLINGS:
            plain = re.sub(pattern, replacement, plain)
        if product := _multiply_terms(plain):
            return Unit(code, *product)
    return Unit(code, f"?{code}", recognised=False)


def _multiply_terms(spelling: str) -> tuple[str, Fraction] | None:
    """The dimension and scale of a product such as `mg/(24.h)`, or None if any part is unknown."""
    terms = list(_TERM.finditer(spelling))
    if "".join(term[0] for term in terms) != spelling:
        return None
    scale, sign, bracketed, notes = Fraction(1), 1, False, []
    bases: dict[int, list[str]] = {1: [], -1: []}
    for term in terms:
        if term["open"] or term["close"]:
            bracketed, sign = bool(term["open"]), -1
            continue
        if term["operator"]:
            sign = -1 if (term["operator"] == "/") != bracketed else 1
        if term["power"] or term["number"]:
            scale *= (
                Fraction(term["number"]) if term["number"] else Fraction(10) ** int(term["power"])
            ) ** sign
        elif known := _ATOMS.get(term["atom"] or term["note"]):
            exponent = int(term["exponent"] or 1)
            scale *= known[1] ** (exponent * sign)
            bases[sign] += [known[0]] * exponent if known[0] else []
        elif term["note"]:
            notes.append(term["note"])
        else:
            return None
    above, below = (".".join(sorted(bases[side])) for side in (1, -1))
    return (above or "1") + (f"/{below}" if below else "") + "".join(sorted(notes)), scale


def conversion(source: str | None, target: str | None) -> tuple[float, float] | None:
    """`(factor, offset)` such that `value * factor + offset` is in the target unit, if there is one."""
    old, new = parse_unit(source), parse_unit(target)
    if old.dimension != new.dimension:
        return None
    return float(old.scale / new.scale), float((old.shift - new.shift) / new.scale)


def stage_units(db: Database) -> dict[int, Unit]:
    """Fill `work.unit` with each way that `work.event` writes a unit, and return the units by `unit_id`.

    The concept wins over the source's spelling. Every numeric event matches on
    `unit_concept_id = COALESCE(event.unit_concept_id, 0)` and
    `unit_source_value = COALESCE(event.unit_source_value, '')`. Join LEFT all the same: PostgreSQL expects
    an inner join on expressions to leave few rows, and plans loops over the rest.
    """
    rows = db.fetch("store/unit_spellings").to_pylist()
    rows.sort(key=lambda row: (row["unit_concept_id"], row["unit_source_value"]))
    units = [_unit_of(**row) for row in rows]
    columns = {
        "unit_id": pa.array(range(len(rows)), pa.int32()),
        "unit_concept_id": pa.array([row["unit_concept_id"] for row in rows], pa.int64()),
        "unit_source_value": pa.array([row["unit_source_value"] for row in rows], pa.string()),
        "unit": pa.array([unit.code for unit in units], pa.string()),
        "dimension": pa.array([unit.dimension for unit in units], pa.string()),
        "scale": pa.array([float(unit.scale) for unit in units], pa.float64()),
        "shift": pa.array([float(unit.shift) for unit in units], pa.float64()),
        "recognised": pa.array([unit.recognised for unit in units], pa.bool_()),
    }
    db.upload("work.unit", pa.table(columns))
    return dict(enumerate(units))


def _unit_of(unit_concept_id: int, unit_source_value: str, ucum_code: str | None) -> Unit:
    unit = parse_unit(UCUM_CODES.get(unit_concept_id) or ucum_code or unit_source_value)
    return parse_unit(f"<concept {unit_concept_id}>") if unit_concept_id and not unit.code else unit
