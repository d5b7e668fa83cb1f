"""The largest inputs that are accepted. docs/limits.md gives the reasons."""

MAX_WIDTH = 8192
MAX_MAGNITUDE = {"unit": 1e150, "standard": 1e30, "none": 1e12, "table": 1e30}
MAX_LABEL_CHARACTERS = 1000
MAX_TEXT_CHARACTERS = 100_000
MAX_LINE_CHARACTERS = 64_000_000
MAX_PIXELS = 150_000_000
MAX_FOLDER_DEPTH = 32

# Past this, `consolidate` solves for fewer, joined resonators;
MAX_SOLVED_RESONATORS = 16_384
# and past this it leaves the answering to the vote.
MAX_SOLVED_WEIGHTS = 32_000_000

# For one request to the server. Each kind of input has the limit of its batches.
MAX_BODY_BYTES = 64_000_000
MAX_ITEM_BYTES = 1_500_000  # of one input in JSON, where a character can take 12
MAX_SERVED_PIXELS = 65_000_000
MAX_KEY_CHARACTERS = 255
MAX_SILENT_SECONDS = 60  # in the middle of a body

# For all requests that the server has begun and not yet answered.
MAX_REQUESTS_IN_FLIGHT = 256
MAX_BYTES_IN_FLIGHT = 4 * MAX_BODY_BYTES
