"""The largest inputs that are accepted. docs/limits.md gives the reasons."""

MAX_WIDTH = 8192
MAX_MAGNITUDE = {"unit": 1e150, "standard": 1e30, "none": 1e12}
MAX_LABEL_CHARACTERS = 1000
MAX_TEXT_CHARACTERS = 100_000
MAX_LINE_CHARACTERS = 64_000_000
MAX_PIXELS = 150_000_000
MAX_FOLDER_DEPTH = 32

# Past either of these, `consolidate` leaves the answering to the vote.
MAX_SOLVED_RESONATORS = 16_384
MAX_SOLVED_WEIGHTS = 32_000_000
