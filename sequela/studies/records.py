"""Adds one run's rows to the study tables."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.schema.results.studies import StudyTable


@dataclass(frozen=True)
class Records:
    db: Database
    run_id: int
    study: str

    def add(self, model: type[StudyTable], rows: pd.DataFrame) -> None:
        rows = rows.assign(run_id=self.run_id, study=self.study)
        schema = pa.schema(each for each in model.arrow_schema() if each.name in rows)
        table = pa.Table.from_pandas(rows, schema, preserve_index=False)
        self.db.append(f"results.{model.stored_name()}", table)

    def add_row(self, model: type[StudyTable], **row: Any) -> None:
        self.add(model, pd.DataFrame([row]))
