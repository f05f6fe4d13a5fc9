"""OMOP data in a database: engines, schemas, loading, notes, events, the store and write-back."""
