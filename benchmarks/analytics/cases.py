"""What a module of this package lists in its `CASES`, and the inputs that they share.

Both libraries' processes import these modules, so at the top they import only NumPy, pandas and SciPy.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

SHARED_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


@dataclass(frozen=True, eq=False)
class Library:
    """Sequela or ehrapy, behind the same few names."""

    is_ours: bool
    pp: Any
    tl: Any
    pl: Any

    def table(self, frame: pd.DataFrame, obs: tuple[str, ...] | list[str] = ()) -> Any:
        """A frame as this library's data object, with the `obs` columns kept out of X."""
        if self.is_ours:
            return import_module("analytics.reading").read_table(frame, columns_obs_only=obs)
        ehrdata = import_module("ehrdata")
        data = ehrdata.io.from_pandas(frame, columns_obs_only=list(obs))
        is_number = [pd.api.types.is_numeric_dtype(frame[name]) for name in data.var_names]
        data.var["feature_type"] = np.where(is_number, "numeric", "categorical")
        return data


@dataclass(frozen=True)
class Case:
    """One timed piece of work.

    `make(library, rows)` builds the input and `run(library, data)` is timed. `quality(data, result)` scores
    the outcome. A `fresh` case gets a process of its own, and its time includes the import; the others are
    first run on a few rows, so that neither library pays for loading or compiling. A name starts
    with that of the function.
    """

    name: str
    make: Callable[[Library, int], Any]
    run: Callable[[Library, Any], Any]
    rows: int = 10_000
    quality: Callable[[Any, Any], float] | None = None
    quality_name: str = ""
    target: float = 1
    fresh: bool = False
    has_peer: bool = True
    by_default: bool = True
    warms_up: bool = True
    make_to_warm_up: Callable[[Library, int], Any] | None = None
    halves_memory: bool = False
    most_megabytes: float = np.inf


def all_cases() -> dict[str, Case]:
    names = [each.name for each in pkgutil.iter_modules([str(Path(__file__).parent)])]
    modules = [import_module(f"{__package__}.{name}") for name in names if name != "__main__"]
    return {case.name: case for module in modules for case in getattr(module, "CASES", ())}


def patients(rows: int, features: int = 100, missing: float = 0.0) -> pd.DataFrame:
    """Correlated features `f0`, `f1`, ... in eight overlapping clusters, and each row's `group`.

    The values that are not hidden are the same whatever `missing` is.
    """
    random = np.random.default_rng(0)
    centres, loadings = random.normal(0, 1.5, (8, 12)), random.normal(0, 0.4, (12, features))
    groups = random.integers(0, 8, rows)
    values = (centres[groups] + random.normal(size=(rows, 12))) @ loadings
    for block in np.array_split(values, 20):
        block += random.normal(size=block.shape)
        block[random.random(block.shape) < missing] = np.nan
    frame = pd.DataFrame(values, columns=[f"f{at}" for at in range(features)], copy=False)
    frame["group"] = pd.Categorical.from_codes(groups, list("abcdefgh"))
    return frame
