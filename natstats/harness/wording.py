"""Numbers and names as text."""


def printable(text: str) -> str:
    """A file's name may hold escape codes, line breaks, or bytes that are no text at all."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def number(value: float, digits: int = 4) -> str:
    text = f"{value:,.0f}" if 1e4 <= abs(value) < 1e6 else f"{value + 0.0:.{digits}g}"
    return text.replace("e+0", "e").replace("e-0", "e-")
