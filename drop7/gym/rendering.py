"""Draws games as text or as pictures, with no graphics library."""

from functools import cache
from typing import Any, Literal, get_args

import numpy as np

from drop7.errors import check_choice
from drop7.gym.episodes import Episodes
from drop7.rules import CRACKED, DROPS_PER_RISE, EMPTY, SIZE, SOLID

RenderMode = Literal["ansi", "rgb_array"]
METADATA: dict[str, Any] = {"render_modes": list(get_args(RenderMode)), "render_fps": 4}
CELL_PIXELS = 32

_SYMBOLS = ".1234567#%"  # by cell code
_BACKGROUND, _INK = (24, 26, 32), (255, 255, 255)
_COLOURS = (
    *((38, 41, 50), (46, 140, 70), (176, 140, 10), (214, 110, 24), (200, 50, 50)),
    *((160, 62, 170), (24, 146, 166), (58, 88, 204), (130, 134, 142), (130, 134, 142)),
)
_DIGITS = """
.#. ### ### #.# ### ### ###
##. ..# ..# #.# #.. #.. ..#
.#. ### ### ### ### ### ..#
.#. #.. ..# ..# ..# #.# ..#
### ### ### ..# ### ### ..#
"""


def check_render_mode(mode: RenderMode | None) -> RenderMode | None:
    """Return `mode`, or raise `SettingError` if it is not a render mode."""
    if mode is not None:
        check_choice("render_mode", mode, METADATA["render_modes"])
    return mode


def frames(episodes: Episodes, mode: str) -> tuple[Any, ...]:
    """Draw each game of `episodes`: as text if `mode` is "ansi", or else as an RGB array."""
    positions = episodes.positions
    shown = positions.cells, positions.discs, positions.countdowns
    if mode == "ansi":
        return tuple(map(_text, *shown, episodes.scores.tolist()))
    return tuple(map(_picture, *shown))


def _text(cells: np.ndarray, disc: int, countdown: int, score: int) -> str:
    rows = [" ".join(_SYMBOLS[code] for code in row) for row in cells]
    heading = f"disc {disc}  countdown {countdown}  score {score:,}"
    return "\n".join([heading, *rows, " ".join(map(str, range(SIZE)))]) + "\n"


def _picture(cells: np.ndarray, disc: int, countdown: int) -> np.ndarray:
    """Draw the disc, the board, and a bar with a segment for each drop before the rise."""
    tiles = _tiles()[np.vstack([np.full(SIZE, EMPTY), cells])]
    tiles[0] = _BACKGROUND
    tiles[0, SIZE // 2] = _tiles()[disc]
    width = SIZE * CELL_PIXELS
    segment, within = np.divmod(np.arange(width) * DROPS_PER_RISE, width)
    bar = np.full((CELL_PIXELS // 2, width, 3), _BACKGROUND, np.uint8)
    bar[5:-5, (segment < countdown) & (abs(within - width / 2) < 0.45 * width)] = _INK
    return np.vstack([tiles.swapaxes(1, 2).reshape(-1, width, 3), bar])


@cache
def _tiles() -> np.ndarray:
    """Return the picture of each kind of cell, as uint8[cell code, y, x, colour]."""
    y, x = np.indices((CELL_PIXELS, CELL_PIXELS)) - (CELL_PIXELS - 1) / 2
    tiles = np.full((len(_COLOURS), CELL_PIXELS, CELL_PIXELS, 3), _BACKGROUND, np.uint8)
    tiles[:, np.hypot(x, y) < CELL_PIXELS / 2 - 1] = np.array(_COLOURS)[:, None]
    tiles[CRACKED, abs(abs(x) - abs(y)) < 1.5] = _BACKGROUND
    font = np.array([list(line) for line in _DIGITS.strip().splitlines()]) == "#"
    for value in range(1, SOLID):
        glyph = font[:, 4 * value - 4 : 4 * value - 1].repeat(4, axis=0).repeat(4, axis=1)
        tiles[value, 6:26, 10:22][glyph] = _INK
    return tiles
