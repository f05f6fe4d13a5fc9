"""Spark, for more than one machine can hold. `docs/spark.md` describes how its tables are kept."""
