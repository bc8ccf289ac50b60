"""The "did you mean" that ends a message about an unknown name."""

from collections.abc import Iterable
from difflib import get_close_matches

_FEW = 8  # names that are worth listing even beside a suggestion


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
