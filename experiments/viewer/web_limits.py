"""The limits on what a page may ask of the server."""

MAX_MOVES = 2_000  # of a game
MAX_REQUEST_BYTES = 4_096
MAX_THINKING = 4  # requests that policies work on at a time, each in a process of its own
MAX_THINKING_SECONDS = 300  # for one request; a policy's first includes compiling it
SEARCH_RANGES = {"iterations": (7, 2_000), "playouts": (1, 16), "exploration": (0, 10)}
