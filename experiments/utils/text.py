"""Figures and users' words as terminal text."""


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
