"""Indexes for a server, which reads and replaces one patient at a time. Batch jobs are faster without."""

from omop_adapter.database import Database
from omop_adapter.schema.all_results import RESULT_TABLES
from omop_adapter.schema.cdm import CDM_TABLES


def create_indexes(db: Database) -> None:
    """Index the declared columns of Sequela's own tables. A site's CDM is left as it is."""
    for model in RESULT_TABLES.values():
        for columns in model.indexes:
            db.index(f"results.{model.stored_name()}", columns)
    if db.owns_cdm:
        for name, cdm_model in CDM_TABLES.items():
            by_person = [["person_id"]] if "person_id" in cdm_model.model_fields else []
            for columns in [*by_person, *cdm_model.indexes]:
                db.index(f"cdm.{name}", columns)
