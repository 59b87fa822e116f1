"""MkDocs hooks that publish files from outside docs/, such as README.md, without copying them.

Links in the sources are relative to the repository, so that they also work in a checkout. The
hooks translate them to site paths, which MkDocs then validates.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

PROJECT_ROOT = Path(__file__).resolve().parents[1]
SITE_PATHS = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "CITATION.cff": "CITATION.cff",
    "CONTRIBUTING.md": "contributing.md",
    "LICENSE": "LICENSE.txt",
    "resources/samples/CREDITS.md": "credits.md",
}
SOURCE_PATHS = {site_path: source_path for source_path, site_path in SITE_PATHS.items()}
# The path of an inline link that has no URL scheme, without its anchor.
LINK_PATH_PATTERN = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the entries of `SITE_PATHS` to the site."""
    for source_path, site_path in SITE_PATHS.items():
        files.append(
            File.generated(config, site_path, abs_src_path=str(PROJECT_ROOT / source_path))
        )
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Translate the page's links from repository paths to site paths."""
    page_path = page.file.src_uri
    source_directory = posixpath.dirname(SOURCE_PATHS.get(page_path, f"docs/{page_path}"))

    def translate_link(match: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(source_directory, match[0]))
        site_path = SITE_PATHS.get(target) or posixpath.relpath(target, "docs")
        return posixpath.relpath(site_path, posixpath.dirname(page_path) or ".")

    return LINK_PATH_PATTERN.sub(translate_link, markdown)
