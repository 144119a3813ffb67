"""Limits on input, all well above real use. docs/formats.md lists them."""

LINE_CHARACTERS = 1_000_000
UNPACKED_BYTES = 8 * 2**30
UNPACKED_RATIO = 300  # gzip packs one repeated byte about 1,030 to 1, and triples under 100 to 1
ROWS = 100_000_000
COLUMNS = 20_000
# A table is refused if it has over SPARSE_CELLS cells, and fewer than 1 in SPARSE_RATIO is filled.
SPARSE_CELLS, SPARSE_RATIO = 2_000_000, 20
SETTINGS_BYTES = 2**20
RECORD_BYTES = 2**30
BOUND_LAYERS = 1_000
NETWORK_LAYERS = 64
WIDTH = 2**16
GRID_RUNS = 10_000
COMPARED_MODELS = 200
POOL_SIZE = 10**12
BOUND_POOL_SIZE = 10**18
EXACT_NORMALISER_SIZE = 20_000_000
ROUNDS = 100
GROUPS = 100_000
TRIES = 10**9
EFFORT = 100
