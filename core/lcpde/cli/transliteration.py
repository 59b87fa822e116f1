"""A codec error handler for consoles that cannot encode mathematical symbols."""

import codecs
import unicodedata

TRANSLITERATION_HANDLER = "lcpde.transliterate"
"""The name of the codec error handler that replaces unencodable characters with ASCII."""

_ASCII_REPLACEMENTS = {
    "↑": "^up",
    "∂": "d",
    "∇": "grad ",
    "√": "sqrt",
    "−": "-",
    "·": "*",
    "×": "x",
    "⟨": "<",
    "⟩": ">",
}


def _transliterate_character(character: str) -> str:
    replacement = _ASCII_REPLACEMENTS.get(character, unicodedata.normalize("NFKC", character))
    if replacement.isascii():
        return (
            f"^{replacement}" if "<super>" in unicodedata.decomposition(character) else replacement
        )
    name_words = unicodedata.name(character, "").replace("LAMDA", "LAMBDA").split()
    if name_words[:1] == ["GREEK"]:
        return name_words[-1].title() if character.isupper() else name_words[-1].lower()
    return ascii(character)[1:-1]


def _handle_encode_error(error: UnicodeError) -> tuple[str, int]:
    """Return ASCII for the characters that the console cannot encode: λ becomes lambda."""
    assert isinstance(error, UnicodeEncodeError)
    replacement = "".join(map(_transliterate_character, error.object[error.start : error.end]))
    needs_separator = (
        replacement.isalpha() and len(replacement) > 1 and error.object[error.end :][:1].isalpha()
    )
    return replacement + " " * needs_separator, error.end


codecs.register_error(TRANSLITERATION_HANDLER, _handle_encode_error)
