"""Table declarations: OMOP CDM 5.4 in `cdm`, and Sequela's own tables in `results`."""
