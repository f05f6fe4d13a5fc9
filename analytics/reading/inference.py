"""Decides whether a column of text holds numbers, flags, dates or categories, and converts it."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from analytics.data import CATEGORICAL, DATE, NUMERIC
from analytics.reading.doubts import warn_of_doubts
from analytics.reading.sources import RawTable
from omop_adapter.errors import InputError
from omop_adapter.files.columns import Kind
from omop_adapter.files.conversion import Converted, convert
from omop_adapter.files.habits import FileHabits
from omop_adapter.files.spellings import Ambiguous

_PROBE_CELLS = 200
_MOSTLY = 0.5
# As a number, such a code would lose its leading zeros or its last digits.
_CODE, _LONG_CODE = r"^(0\d|0[xX])", r"^\d{16,}(\.0+)?$"
_DTYPE_KINDS = {NUMERIC: "biuf", DATE: "M"}


def typed_columns(
    raw: RawTable, types: Mapping[str, str], missing_values: Sequence[str | float]
) -> dict[str, pd.Series]:
    """Every column as numbers, moments or a categorical."""
    markers = ["", *map(str, missing_values)]
    sentinels = pd.to_numeric(pd.Series(markers), errors="coerce").dropna().to_numpy()
    columns, writes_na = {}, False
    for name, cells in raw.columns.items():
        if isinstance(cells, pa.Array):
            columns[name] = _from_text(raw, name, _without(cells, markers), types.get(name))
            writes_na |= columns[name].dtype != "category" and pc.equal(cells, "NA").true_count > 0
        elif types.get(name) in (NUMERIC, DATE) and cells.dtype.kind not in _DTYPE_KINDS[types[name]]:
            text = pa.array(cells.astype(str).where(cells.notna(), None), pa.string(), from_pandas=True)
            columns[name] = _from_text(raw, name, _without(text, markers), types[name])
        else:
            columns[name] = cells
    # `NA` among numbers shows that R wrote the table. Otherwise it may be sodium, or Namibia.
    markers += ["NA"] * writes_na
    for name, values in columns.items():
        if values.dtype == "category":
            columns[name] = values.cat.set_categories(values.cat.categories.drop(markers, errors="ignore"))
        elif len(sentinels) and values.dtype.kind in "iuf":
            columns[name] = values.convert_dtypes().mask(values.isin(sentinels))
    warn_of_doubts(raw, columns, types)
    return columns


def _without(text: pa.Array, markers: list[str]) -> pa.Array:
    is_marker = pc.is_in(text, pa.array(markers))
    return pc.if_else(is_marker, None, text) if is_marker.true_count else text


def _from_text(raw: RawTable, name: str, text: pa.Array, wanted: str | None) -> pd.Series:
    if wanted == CATEGORICAL:
        return _categories(text)
    probe = text.drop_null()[:_PROBE_CELLS]
    if wanted != DATE and len(probe) and _are_flags(probe) and _are_flags(text):
        return pc.equal(pc.ascii_lower(text), "true").to_pandas(types_mapper=lambda _: pd.BooleanDtype())
    for kind in [wanted] if wanted else [NUMERIC, DATE]:
        if not wanted and not _could_be(kind, probe):
            continue
        converted = _convert(raw, text, kind)
        _refuse_unreadable(raw, name, converted, is_required=bool(wanted))
        read = len(text) - converted.values.null_count
        if not converted.errors and (wanted or read or not len(probe)):
            if not wanted and kind == NUMERIC and _are_codes(text, converted.values):
                break
            return converted.values.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
        if read > _MOSTLY * (read + len(converted.errors)):
            warnings.warn(
                f"{raw.place(min(converted.errors))}: {name} is read as text, though mostly {kind}. "
                "If that is wrong, list what stands for no value in missing_values=.",
                stacklevel=5,
            )
            break
    return _categories(text)


def _are_codes(text: pa.Array, numbers: pa.Array) -> bool:
    pattern = _CODE if pa.types.is_integer(numbers.type) else f"{_CODE}|{_LONG_CODE}"
    return pc.match_substring_regex(text, pattern).true_count > 0


def _are_flags(text: pa.Array) -> bool:
    return pc.match_substring_regex(text, "^(true|false)$", ignore_case=True).false_count == 0


def _could_be(kind: str, probe: pa.Array) -> bool:
    errors = convert(probe, Kind.NUMBER if kind == NUMERIC else Kind.DATETIME, _habits([probe])).errors
    return sum(not isinstance(error, Ambiguous) for error in errors.values()) <= len(probe) / 2


def _convert(raw: RawTable, text: pa.Array, kind: str) -> Converted:
    habits = _habits([text, *(cells for cells in raw.columns.values() if isinstance(cells, pa.Array))])
    if kind == DATE:
        return convert(text, Kind.DATETIME, habits)
    numbers = convert(text, Kind.NUMBER, habits, points_may_group=raw.points_may_group)
    if numbers.errors or pc.not_equal(pc.floor(numbers.values), numbers.values).true_count:
        return numbers
    # Read from the text again, since a float cannot hold every digit of a large id.
    whole = convert(text, Kind.INTEGER, habits)
    return numbers if whole.errors else whole


def _habits(columns: Sequence[pa.Array]) -> FileHabits:
    """What these columns show of the spelling. The first is asked first."""

    def scan(_: object) -> Iterator[pa.Array]:
        return (cells.drop_null() for cells in columns)

    return FileHabits(scan)


def _refuse_unreadable(raw: RawTable, name: str, converted: Converted, is_required: bool) -> None:
    """A column with a bad value may be text, but one whose values have two readings is never guessed at."""
    errors = converted.errors
    if errors and (is_required or all(isinstance(error, Ambiguous) for error in errors.values())):
        row = min(errors)
        raise InputError(
            f"{raw.place(row)}: {name} {errors[row]}. To read it as text, give "
            f"feature_types={{{name!r}: 'categorical'}}; to read some values as missing, missing_values=."
        )


def _categories(text: pa.Array) -> pd.Series:
    encoded = text.dictionary_encode()
    labels = pd.Index(encoded.dictionary.to_numpy(zero_copy_only=False), object)
    values = pd.Categorical.from_codes(encoded.indices.fill_null(-1).to_numpy(), labels)
    return pd.Series(values.reorder_categories(labels.sort_values()))
