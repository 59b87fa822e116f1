"""Renders HTML fragments. Text arguments are escaped."""

import base64
from collections.abc import Iterable, Sequence
from html import escape

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1d2127; background: #fff;
       max-width: 66rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { margin-bottom: 0 }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #cdd1d7 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: .15rem 1.4rem .15rem 0; text-align: left; vertical-align: top }
thead th { border-bottom: 1px solid #cdd1d7 }
img { max-width: 100% }
summary { cursor: pointer; font-weight: 600; margin: .3rem 0 }
sub, sup { line-height: 0 }
.strip { display: flex; gap: .5rem; margin-bottom: 1.2rem }
.strip figure { flex: 1; margin: 0; max-width: 22rem }
.strip img { width: 100%; image-rendering: pixelated; display: block }
figcaption, footer { color: #565d67 }
footer { margin-top: 3rem }
.equation { font-family: "STIX Two Text", Cambria, serif; font-size: 1.05rem; line-height: 1.8;
            margin: .3rem 0; padding-left: 3rem; text-indent: -2rem }
"""
_CONTENT_SECURITY_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def render_document(title: str, body: Iterable[str]) -> str:
    """Return a complete page. `title` is text, and `body` holds HTML fragments."""
    head = (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_CONTENT_SECURITY_POLICY}">'
        f"{render_element('title', title)}<style>{_STYLE}</style></head><body>"
    )
    return "\n".join([head, render_element("h1", title), *body, "</body></html>\n"])


def render_element(tag: str, text: object) -> str:
    return f"<{tag}>{escape(str(text))}</{tag}>"


def render_section(title: str, fragments: Sequence[str]) -> str:
    """Return the HTML `fragments` under the heading `title`, or "" if there are none."""
    return "\n".join([render_element("h2", title), *fragments]) if fragments else ""


def render_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head = "".join(render_element("th", name) for name in headers)
    body = "\n".join(
        f"<tr>{''.join(render_element('td', cell) for cell in row)}</tr>" for row in rows
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def render_image(data: bytes, media_type: str, description: str) -> str:
    """Return an `img` element that embeds `data` as a data URL, with `description` as alt text."""
    source = f"data:{media_type};base64,{base64.b64encode(data).decode()}"
    return f'<img alt="{escape(description)}" src="{source}">'
