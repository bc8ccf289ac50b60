"""Figures and users' words as text, and suggestions for misspelt names."""

from collections.abc import Iterable
from difflib import get_close_matches


def printable(text: str) -> str:
    """Put `text` on one line, spelling out control characters, which could drive a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def number(value: float | None, decimals: int = 0, *, signed: bool = False) -> str:
    """Write a number with commas between thousands, or "-" for None."""
    return "-" if value is None else f"{value:{'+' if signed else ''},.{decimals}f}"


def figure(value: float | None) -> str:
    """Write a statistic of any scale."""
    if value is None:
        return "undefined"
    if value == int(value):
        return number(value)
    return number(value, 1) if abs(value) >= 1000 else f"{value:.5g}"


def count(amount: int, noun: str) -> str:
    """Write an `amount` of a `noun`, as in "1,024 games"."""
    plural = "es" if noun.endswith("ch") else "s"
    return f"{amount:,} {noun}{'' if amount == 1 else plural}"


def clock(seconds: float) -> str:
    """Write `seconds` as hours:minutes:seconds."""
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def score_kind(adjusted: bool) -> str:
    """The word that goes before a printed score or difference."""
    return "adjusted" if adjusted else "raw"


_FEW = 8  # names that are worth listing even beside a suggestion


def assignments(words: Iterable[str]) -> dict[str, str]:
    """Return the text that words such as "seeds.games=8" give each setting. The last word wins."""
    return dict(word.partition("=")[::2] for word in words)


def suggest(
    word: str,
    names: Iterable[str],
    *,
    prefix: str = "",
    otherwise: str | None = None,
    cutoff: float = 0.6,
) -> str:
    """Return "did you mean NAME?" for the name nearest to `word`, or else list the names.

    Args:
        word: What the user typed. Its case is ignored.
        names: What would have been valid.
        prefix: Goes before the suggested name, as `seeds.` does.
        otherwise: What to return if no name is near. The names are then never listed.
        cutoff: How alike the two must be, from 0 to 1.
    """
    known = {name.lower(): name for name in names}
    choices = f"choices: {', '.join(known.values()) or 'none'}"
    if not (near := get_close_matches(word.lower(), known, n=1, cutoff=cutoff)):
        return choices if otherwise is None else otherwise
    listed = f" ({choices})" if otherwise is None and len(known) <= _FEW else ""
    return f"did you mean {prefix}{known[near[0]]}?{listed}"
