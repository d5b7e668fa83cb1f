"""The largest inputs that are accepted. docs/limits.md gives the reasons."""

MAX_WIDTH = 8192
MAX_MAGNITUDE = {"unit": 1e150, "standard": 1e30, "none": 1e12}
MAX_LABEL_CHARACTERS = 1000
MAX_TEXT_CHARACTERS = 100_000
MAX_LINE_CHARACTERS = 64_000_000
MAX_PIXELS = 150_000_000
MAX_FOLDER_DEPTH = 32

# Past this, `consolidate` solves for fewer, joined resonators;
MAX_SOLVED_RESONATORS = 16_384
# and past this it leaves the answering to the vote.
MAX_SOLVED_WEIGHTS = 32_000_000

# For one request to the server.
MAX_BODY_BYTES = 64_000_000
MAX_BATCH = {"vectors": 10_000, "texts": 2000, "pictures": 500}
MAX_SERVED_PIXELS = 65_000_000
MAX_KEY_CHARACTERS = 255
