"""The file format registry. Importing it imports neither NumPy nor any format module.

To add a format, write a module that implements `Reader` and, unless the format is read-only,
`Writer`, and add an entry to `FORMATS`. Detection, discovery, batches and file dialogs use it.
"""

import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from lcpde.io.formats.base import Reader, Writer

_MAX_SIGNATURE_BYTES = 64


@dataclass(frozen=True)
class ProbeInput:
    """The file or directory whose format is being detected."""

    path: Path
    file: BinaryIO | None = None
    """The open file, or None if `path` is a directory."""

    def read_bytes(self, offset: int, size: int) -> bytes:
        """Return at most `size` bytes at `offset`; no bytes for a directory."""
        if self.file is None:
            return b""
        self.file.seek(offset)
        return self.file.read(size)


Probe = Callable[[ProbeInput], bool]
"""Returns whether a file or directory is of one format."""


def match_signature(pattern: bytes, offset: int = 0) -> Probe:
    """Return a probe that matches the regular expression `pattern` at byte `offset`."""
    return lambda source: bool(
        re.match(pattern, source.read_bytes(offset, _MAX_SIGNATURE_BYTES), re.DOTALL)
    )


@dataclass(frozen=True)
class Format:
    """What is known of a file format without importing its module."""

    module: str
    """The import path of the `Reader` and `Writer`."""
    title: str
    suffixes: tuple[str, ...]
    """In lowercase, the preferred one first. Those of a writable format include `name`."""
    probe: Probe
    _: KW_ONLY
    is_directory: bool = False
    """Whether an image is a directory. `Writer` writes files, so such a format is read-only."""
    default_output_suffix: str | None = None
    """If set, the format is read-only, and results default to the format with this suffix."""
    dtypes: tuple[str, ...] = ()
    """The writable dtypes by increasing bit depth; empty if all are writable."""
    max_size: int = 2**31 - 1
    """The maximum writable width and height, in pixels."""
    supports_alpha: bool = True
    supports_stacks: bool = False
    supports_provenance: bool = True
    supports_labels: bool = False
    """Whether masks and 16-bit label images are written losslessly."""
    keeps_sample_axis: bool = False
    """Whether a grayscale output keeps the S axis of its input, with length 1."""

    @property
    def name(self) -> str:
        """The last component of `module`, which readers store in `Metadata.format`."""
        return self.module.rpartition(".")[2]

    @property
    def is_writable(self) -> bool:
        """Whether `module` implements `Writer`."""
        return self.default_output_suffix is None

    def load_reader(self) -> "Reader":
        """Import the format's module as a `Reader`."""
        return import_module(self.module)

    def load_writer(self) -> "Writer":
        """Import the format's module as a `Writer`."""
        return import_module(self.module)


FORMATS = [
    Format(
        "lcpde.io.formats.png",
        "PNG",
        (".png",),
        match_signature(rb"\x89PNG"),
        dtypes=("uint8", "uint16"),
        max_size=1_000_000,
        supports_labels=True,
    ),
    Format(
        "lcpde.io.formats.jpeg",
        "JPEG",
        (".jpg", ".jpeg", ".jpe", ".jfif"),
        match_signature(rb"\xff\xd8\xff"),
        dtypes=("uint8",),
        max_size=65_500,
        supports_alpha=False,
    ),
    Format(
        "lcpde.io.formats.tiff",
        "TIFF",
        (".tif", ".tiff", ".btf", ".tf8"),
        match_signature(rb"II[*+]\0|MM\0[*+]"),
        supports_stacks=True,
        supports_labels=True,
    ),
    Format(
        "lcpde.io.formats.webp",
        "WebP",
        (".webp",),
        match_signature(rb"RIFF....WEBP"),
        dtypes=("uint8",),
        max_size=16_383,
    ),
    Format(
        "lcpde.io.formats.bmp",
        "BMP",
        (".bmp",),
        match_signature(rb"BM"),
        dtypes=("uint8",),
        supports_provenance=False,
    ),
    Format(
        "lcpde.io.formats.pnm",
        "PNM",
        (".pnm", ".pbm", ".pgm", ".ppm"),
        match_signature(rb"P[1-6][\s#]"),
        dtypes=("uint8", "uint16"),
        supports_alpha=False,
    ),
    Format(
        "lcpde.io.formats.npy",
        "NumPy",
        (".npy",),
        match_signature(rb"\x93NUMPY"),
        supports_stacks=True,
        supports_provenance=False,
        supports_labels=True,
        keeps_sample_axis=True,
    ),
]
"""In probe order: a format that shares another's signature, such as TIFF's, must precede it."""


def detect_format(path: Path) -> Format | None:
    """Return the first format whose probe accepts `path`, whatever its suffix claims."""
    if path.is_dir():
        return detect_directory_format(path)
    with path.open("rb") as file:
        source = ProbeInput(path, file)
        file_formats = (format for format in FORMATS if not format.is_directory)
        return next((format for format in file_formats if format.probe(source)), None)


def detect_directory_format(path: Path) -> Format | None:
    """Return the format of a directory that is one image, or None for any other path."""
    for format in FORMATS:
        try:
            if format.is_directory and path.is_dir() and format.probe(ProbeInput(path)):
                return format
        except OSError:
            return None  # Listing the directory reports the error.
    return None


def get_input_format(path: str | PathLike[str]) -> Format | None:
    """Return the expected format of an input: by probe for a directory, else by suffix."""
    path = Path(path)
    return detect_directory_format(path) or _get_file_format(path.suffix)


def get_output_format(path: str | PathLike[str]) -> Format | None:
    """Return the writable format that the suffix of `path` selects, or None."""
    format = _get_file_format(Path(path).suffix)
    return format if format and format.is_writable else None


def get_default_output_suffix(input_path: str | PathLike[str]) -> str | None:
    """Return the suffix for the result of an input in a read-only format, or else None."""
    format = get_input_format(input_path)
    return format.default_output_suffix if format else None


def may_be_stack(path: str | PathLike[str]) -> bool:
    """Return whether the expected format of the input `path` can store several planes."""
    format = get_input_format(path)
    return format is not None and format.supports_stacks


def get_writable_formats() -> list[Format]:
    """Return the formats that have a `Writer`, in registry order."""
    return [format for format in FORMATS if format.is_writable]


def get_file_suffixes() -> list[str]:
    """Return the suffixes of all readable formats that store an image as a file."""
    return [suffix for format in FORMATS if not format.is_directory for suffix in format.suffixes]


def describe_formats() -> str:
    """Return the comma-separated titles of all readable formats."""
    return ", ".join(format.title for format in FORMATS)


def _get_file_format(suffix: str) -> Format | None:
    suffix = suffix.lower()
    matches = (format for format in FORMATS if suffix in format.suffixes)
    return next((format for format in matches if not format.is_directory), None)
