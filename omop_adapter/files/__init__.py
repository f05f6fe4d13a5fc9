"""Finding input files, and reading the tables that people save or type.

`sources.walk` opens folders and archives, with `streams` and `copies`. `tabular` reads a table from a source:
`layout` finds the header, `records`, `parquet` and `workbooks` give blocks of cells, and `conversion` gives
those the types of their `columns`, by the `spellings` that the file's `habits` point to. `limits` bounds all.
"""
