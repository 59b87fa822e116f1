"""TIFF, using tifffile, with the ImageJ and OME dialects."""

from lcpde.io.formats.tiff.decoding import open_array
from lcpde.io.formats.tiff.encoding import write_array

__all__ = ["open_array", "write_array"]
