"""Formatting and escaping of user-facing text."""

_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " ", "\r": " "}
    | {"λ": r"$\lambda$", "η": r"$\eta$", "Δ": r"$\Delta$", "∞": r"$\infty$", "−": "$-$"}
)


def to_sentence_case(text: str) -> str:
    """Uppercase the first character. Unlike `str.capitalize`, do not lowercase the others."""
    return text[:1].upper() + text[1:]


def format_count(count: int, noun: str) -> str:
    """Return `count` with `noun` in the singular or plural, such as "1,024 pairs"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def escape_latex(text: str) -> str:
    return text.translate(_LATEX_ESCAPES)
