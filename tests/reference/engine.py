"""The rules. A cell is its index in reading order: 7 * row + column, with row 0 on top."""

from math import isqrt
from typing import NamedTuple

from tests.reference.streams import game_disc, game_reveals

EMPTY, SOLID, CRACKED = 0, 8, 9
CELLS, COLUMNS = range(49), range(7)
CENTRE_FIRST = (3, 2, 4, 1, 5, 0, 6)
LEVEL_BONUS, CLEAR_BONUS = 17_000, 70_000
OPENING = "0" * 42 + "8" * 7


class Move(NamedTuple):
    board: str
    countdown: int  # 0 when a blocked rise ended the game
    points: int
    over: bool
    rose: bool
    board_clears: int
    clears: int  # numbered discs popped
    reveals: int
    waves: int


class Game(NamedTuple):
    score: int
    moves: int
    censored: bool
    rises: int
    board_clears: int
    clears: int
    reveals: int
    max_chain: int
    columns: str


def board(text):
    """A board from rows separated by slashes, with the empty top rows left out."""
    rows = text.split("/") if text else []
    if len(rows) > 7 or not all(len(row) == 7 and row.isdigit() for row in rows):
        raise ValueError(f"a board is up to seven rows of seven digits, not {text!r}")
    return "".join(rows).rjust(49, "0")


def mirror(board):
    return "".join(board[start : start + 7][::-1] for start in range(0, 49, 7))


def canonical(board):
    """The board was mirrored exactly when the result differs from it."""
    return min(board, mirror(board))


def heights(board):
    return [7 - board[column::7].count("0") for column in COLUMNS]


def legal_columns(board):
    return [column for column, height in enumerate(heights(board)) if height < 7]


def centre_first(columns):
    return [column for column in CENTRE_FIRST if column in columns]


def is_numbered(code):
    return 1 <= code <= 7


def neighbours(cell):
    row, column = divmod(cell, 7)
    beside = [(row - 1, column), (row, column - 1), (row, column + 1), (row + 1, column)]
    return [7 * r + c for r, c in beside if 0 <= r < 7 and 0 <= c < 7]


def row_run(grid, cell):
    """The cells of the unbroken horizontal stretch of discs around a cell."""
    first = last = cell
    while first % 7 > 0 and grid[first - 1] != EMPTY:
        first -= 1
    while last % 7 < 6 and grid[last + 1] != EMPTY:
        last += 1
    return range(first, last + 1)


def column_run(grid, cell):
    """The cells of all the discs in a cell's column."""
    return [other for other in range(cell % 7, 49, 7) if grid[other] != EMPTY]


def play(board, disc, countdown, column, reveals, level_bonus=LEVEL_BONUS):
    """One move, in which each disc revealed takes the next value of the iterator `reveals`."""
    table = _Table(board, "0" * 49, lambda _hidden: next(reveals))
    return table.play(disc, countdown, column, [0] * 7, level_bonus)


def play_hidden(board, hidden, disc, countdown, column, rising_row, level_bonus=LEVEL_BONUS):
    """One move, in which each gray disc carries its own value: returns (Move, hidden after).

    `hidden` is laid out like the board, with 0 wherever there is no gray disc. `rising_row` is
    the seven values (ints or digits) under the new row, used only if the board rises.
    """
    table = _Table(board, hidden, lambda value: value)
    move = table.play(disc, countdown, column, [int(value) for value in rising_row], level_bonus)
    return move, _text(table.hidden)


def play_game(seed, choose, level_bonus=LEVEL_BONUS, max_moves=2000):
    """A whole game, in which `choose(board, disc, countdown)` names each column."""
    board, countdown, over = OPENING, 5, False
    moves, columns = [], ""
    while not over and len(moves) < max_moves:
        number = len(moves) + 1
        disc = game_disc(seed, number)
        column = choose(board, disc, countdown)
        move = play(board, disc, countdown, column, game_reveals(seed, number), level_bonus)
        board, countdown, over = move.board, move.countdown, move.over
        moves.append(move)
        columns += str(column)
    return Game(
        score=sum(move.points for move in moves),
        moves=len(moves),
        censored=not over,
        rises=sum(move.rose for move in moves),
        board_clears=sum(move.board_clears for move in moves),
        clears=sum(move.clears for move in moves),
        reveals=sum(move.reveals for move in moves),
        max_chain=max(move.waves for move in moves),
        columns=columns,
    )


def _text(grid):
    return "".join(map(str, grid))


class _Table:
    """The board during one move. `reveal(hidden value)` gives a revealed disc its number."""

    def __init__(self, board, hidden, reveal):
        self.grid = [int(code) for code in board]
        self.hidden = [int(value) for value in hidden]
        self.reveal = reveal
        self.points = self.board_clears = self.clears = self.reveals = self.waves = 0

    def play(self, disc, countdown, column, rising_row, level_bonus):
        if column not in legal_columns(_text(self.grid)):
            raise ValueError(f"column {column} is not legal on {_text(self.grid)}")
        height = len(column_run(self.grid, column))
        self.grid[7 * (6 - height) + column] = disc
        self.cascade()

        countdown -= 1
        blocked = countdown == 0 and any(self.grid[:7])
        rose = countdown == 0 and not blocked
        if rose:
            self.grid = self.grid[7:] + [SOLID] * 7
            self.hidden = self.hidden[7:] + rising_row
            self.points += level_bonus
            countdown = 5
            self.cascade()

        over = blocked or all(self.grid[:7])
        tallies = self.board_clears, self.clears, self.reveals, self.waves
        return Move(_text(self.grid), countdown, self.points, over, rose, *tallies)

    def cascade(self):
        while due := [cell for cell in CELLS if self.is_due(cell)]:
            self.waves += 1
            self.hit_gray_discs(due)
            self.clears += len(due)
            self.points += len(due) * isqrt(49 * self.waves**5)
            for cell in due:
                self.grid[cell] = EMPTY
            self.fall()
        if not any(self.grid):
            self.board_clears += 1
            self.points += CLEAR_BONUS

    def is_due(self, cell):
        value = self.grid[cell]
        return is_numbered(value) and (
            value == len(row_run(self.grid, cell)) or value == len(column_run(self.grid, cell))
        )

    def hit_gray_discs(self, due):
        struck = [cell for popping in due for cell in neighbours(popping)]
        for cell in sorted(set(struck)):  # values are dealt in reading order
            if self.grid[cell] == SOLID and struck.count(cell) == 1:
                self.grid[cell] = CRACKED
            elif self.grid[cell] in (SOLID, CRACKED):
                self.grid[cell] = self.reveal(self.hidden[cell])
                self.hidden[cell] = 0
                self.reveals += 1

    def fall(self):
        for column in COLUMNS:
            discs = column_run(self.grid, column)
            for layer in (self.grid, self.hidden):
                layer[column::7] = [0] * (7 - len(discs)) + [layer[cell] for cell in discs]
