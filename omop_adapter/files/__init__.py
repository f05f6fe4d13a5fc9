"""Finding input files, and reading the tables that people save or type."""
