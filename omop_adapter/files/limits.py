"""How large, deep or wide an input file may be. FHIR's own limits are in `fhir_adapter.reading.limits`."""

MIB = 2**20

# A file may expand to so many times its size on disk, over everything that it holds.
ALWAYS_ALLOWED_BYTES = 256 * MIB
MAX_EXPANSION_RATIO = 300
# Parquet stores a repeated value once, so sound files go far beyond what gzip reaches.
MAX_PARQUET_RATIO = 3000
# What a member of an archive counts as at least. This bounds their number.
SMALLEST_MEMBER_BYTES = 4096
MAX_NESTING = 6

MAX_HEADER_LINE = 30
MAX_HEADER_BYTES = MIB
MAX_COLUMNS = 100_000
MAX_RECORD_BYTES = 32 * MIB
# Empty cells that a row may leave off its end.
MAX_OMITTED_CELLS = 100
# Leaflets, controls, opinions, terms and phecode maps, which are held in memory row by row.
MAX_LIST_ROWS = 2_000_000

MAX_WORKBOOK_MEMORY_BYTES = 2048 * MIB
MAX_OBO_LINE_CHARACTERS = 1_000_000
MAX_LABEL_BYTES = 32 * MIB
