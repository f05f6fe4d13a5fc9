"""Writes a study's labels and scores, which are in `study_label`, as COHORT and OBSERVATION rows."""

from __future__ import annotations

import pyarrow as pa

from omop_adapter import standard_concepts as standard
from omop_adapter.database import Database, subquery
from omop_adapter.events.timeline import merged_spans
from omop_adapter.ids import stable_id
from omop_adapter.write_back.targets import free_ids, open_targets

_LARGEST_ID = 2**31 - 1


class LabelWriter:
    """One output of one run of a study. `count` is the number of its labels that have a date."""

    def __init__(self, db: Database, run_id: int, study: str, output_name: str) -> None:
        self.db, self.run_id = db, run_id
        self._names = {"study": study, "output_name": output_name}
        db.materialize("work.placed_label", "studies/placed_labels", run_id=run_id, output_name=output_name)
        self.count = db.count("work.placed_label")

    def write_observations(self, schema: str, explanation: str) -> None:
        """An observation for each label, linked to a note that ends with the `explanation`."""
        targets = open_targets(self.db, schema)
        ids = free_ids(self.db, schema, self.count)
        for name, target in targets.items():
            target.add(
                self.run_id,
                f"studies/{name}",
                explanation=explanation,
                algorithm_type=standard.ALGORITHM_TYPE,
                marker=standard.STUDY_MARKER,
                utf8=standard.UTF8_ENCODING,
                english=standard.ENGLISH,
                **self._names,
                **ids,
            )

    def write_cohorts(self) -> int:
        """A cohort in the results schema for each different label. Return their number."""
        db = self.db
        target = open_targets(db, db.results_schema, ["cohort"])["cohort"]
        labels = sorted(db.fetch("studies/labels_in_use")["label"].to_pylist())
        ids = pa.array(self._cohort_ids(labels), pa.int64())
        db.upload(
            "work.label_cohort",
            pa.table({"label": pa.array(labels, pa.string()), "cohort_definition_id": ids}),
        )
        entries = merged_spans(subquery("studies/cohort_spans"), "cohort_definition_id", gap_days=0)
        db.materialize("work.cohort_entry", entries.this)
        target.add(self.run_id, "studies/cohort")
        db.insert("results.all_study_cohort", "studies/cohort_rows", run_id=self.run_id, **self._names)
        return len(labels)

    def _cohort_ids(self, labels: list[str]) -> list[int]:
        """Hashed from the names, so that a rerun keeps them, and negative, to stay clear of ATLAS's."""
        cohorts = self.db.read_as_declared(self.db.results_schema, "cohort")
        taken = set(self.db.fetch("studies/cohort_ids_in_use", cohorts=cohorts).column(0).to_pylist())
        ids = []
        for label in labels:
            number = stable_id("|".join([*self._names.values(), label]))
            while (chosen := -1 - number % _LARGEST_ID) in taken:
                number += 1
            taken.add(chosen)
            ids.append(chosen)
        return ids
