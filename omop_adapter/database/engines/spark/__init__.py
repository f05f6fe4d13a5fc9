"""Spark, for more than one machine can hold. `docs/reference/spark.md` describes how its tables are kept."""
