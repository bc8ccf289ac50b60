"""The shape of the value network, which model files and kernels share.

Every cell has up to three *codes* (see `features`), and each (code, cell) owns a row of `width`
weights. With a and b the clipped sums of those rows for a board and for its mirror image:

    even, odd = E (a + b) + bias,  O (a - b)
    output    = head . (relu(even + odd) + relu(even - odd)) + skip . (a + b) + offset

Mirroring swaps a and b, which only negates `odd`. So the value is exactly symmetric, and each
board that is trained on teaches both orientations.
"""

CELLS = 56  # 8 * column + elevation - 1; elevation 8 stands for the top of a full column
CODES = 115  # 0 is none
ROWS = CODES * CELLS
HIDDEN = 16  # rows of E and of O
UNITS_AT_ONCE = 64  # a width is a multiple of this
MAX_WIDTH = 1024
MAX_MEMBERS = 16  # of an ensemble

# Fixed point. Integer sums are exact in any order, so a value is the same on every CPU, and the
# same whether a board's sums were made afresh or from the board before it.
TABLE_SCALE = 1024
DENSE_SCALE = 4096
CLIP = 8 * TABLE_SCALE

MOVE_POINTS = 3400  # one move's share of the standard level bonus
OUTPUT_MOVES = 32  # what an output of 1 is worth
