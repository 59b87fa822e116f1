"""The OME-TIFF dialect. The input's OME-XML is preserved if it matches the output's dimensions."""

import math
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tifffile import OmeXml

from lcpde.image.image import Metadata
from lcpde.io.formats.base import Layout
from lcpde.io.formats.units import MICROMETER, convert_length, normalize_length_unit, to_seconds

_FLOAT_PIXEL_TYPES = {"float32": "float", "float64": "double"}
_INTEGER_PIXEL_TYPES = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32)}


def parse_xml(xml: str) -> Element | None:
    """Return the root element, or None if `xml` is malformed."""
    try:
        return ElementTree.fromstring(xml)
    except ElementTree.ParseError:
        return None


def get_file_coordinates(document: Element) -> dict[str, list[int]] | None:
    """Return the T, Z and C indices in this file of a multi-file dataset, slowest axis first.

    Each such file is read independently. Returns None for a single-file dataset.
    """
    entries = document.findall(".//{*}TiffData")
    uuids = [entry.findtext("{*}UUID") for entry in entries]
    if document.find("{*}BinaryOnly") is None and len(set(uuids)) <= 1:
        return None
    local_entries = [
        entry for entry, uuid in zip(entries, uuids, strict=True) if uuid == document.get("UUID")
    ]
    local_entries.sort(key=lambda entry: int(entry.get("IFD", 0)))
    coordinates = {
        axis: [int(entry.get(f"First{axis}", 0)) for entry in local_entries] for axis in "TZC"
    }

    def get_stride(axis: str) -> int:
        values = coordinates[axis]
        return next((index for index, value in enumerate(values) if value != values[0]), 0)

    axis_order = sorted(coordinates, key=get_stride, reverse=True)
    return {axis: list(dict.fromkeys(coordinates[axis])) for axis in axis_order}


def read_metadata(
    document: Element, metadata: Metadata, file_coordinates: dict[str, list[int]] | None
) -> Metadata:
    """Return `metadata` with the calibration and channel names of the OME-XML `document`."""
    format_specific = {
        **metadata.format_specific,
        "ome": document if file_coordinates is None else None,
    }
    pixels = document.find(".//{*}Pixels")
    if pixels is None:
        return replace(metadata, format_specific=format_specific)
    unit = normalize_length_unit(pixels.get("PhysicalSizeXUnit", MICROMETER))
    x, y, z = (_get_physical_size(pixels, axis, unit) for axis in "XYZ")
    interval = float(pixels.get("TimeIncrement", 0))
    names = [channel.get("Name", "") for channel in pixels.findall("{*}Channel")]
    if file_coordinates is not None:
        names = [names[channel] for channel in file_coordinates["C"] if channel < len(names)]
    if x or z:
        metadata = replace(metadata, pixel_size=(x, y or x) if x else None, unit=unit, z_step=z)
    return replace(
        metadata,
        frame_interval=to_seconds(interval, pixels.get("TimeIncrementUnit", "s")) or None,
        channel_names=tuple(names) if any(names) else (),
        format_specific=format_specific,
    )


def supports_layout(layout: Layout) -> bool:
    """Return whether OME-TIFF can represent the dtype and axes of `layout`."""
    if layout.dtype.name not in (*_INTEGER_PIXEL_TYPES, *_FLOAT_PIXEL_TYPES):
        return False
    axes = layout.axes.removeprefix("P").removesuffix("YXS").removesuffix("SYX").removesuffix("YX")
    return set(axes if "Z" in axes else axes.replace("I", "Z")) <= set("TZC")


def build_description(layout: Layout) -> bytes:
    """Return the OME-XML for the ImageDescription tag of a file with `layout`."""
    sizes = dict(zip(layout.axes, layout.shape, strict=True))
    image_count = sizes.pop("P", 1)
    if "I" in sizes:
        sizes = {axis.replace("I", "Z"): length for axis, length in sizes.items()}
    input_document = layout.metadata.format_specific.get("ome")
    if input_document is not None and _matches_dimensions(input_document, sizes, image_count):
        document = ElementTree.fromstring(ElementTree.tostring(input_document))
    else:
        document = _create_document(layout, sizes, image_count)
    # With the input's UUID, readers would treat the input and the output as the same file.
    document.attrib.pop("UUID", None)
    stack_axes = [axis for axis in sizes if axis in "TZC"]
    plane_count = math.prod(sizes[axis] for axis in stack_axes)
    for image_index, pixels in enumerate(document.findall(".//{*}Pixels")):
        axis_order = [axis for axis in pixels.attrib["DimensionOrder"][2:] if axis in stack_axes]
        if axis_order != stack_axes[::-1]:
            unused_axes = [axis for axis in "CZT" if axis not in stack_axes]
            pixels.set("DimensionOrder", "".join(["XY", *stack_axes[::-1], *unused_axes]))
        pixels.set("Type", _FLOAT_PIXEL_TYPES.get(layout.dtype.name, layout.dtype.name))
        pixels.attrib.pop("BigEndian", None)
        for entry in pixels.findall("{*}TiffData"):
            pixels.remove(entry)
        attributes = {"IFD": str(image_index * plane_count), "PlaneCount": str(plane_count)}
        entry = Element(pixels.tag.replace("Pixels", "TiffData"), attributes)
        pixels.insert(len(pixels.findall("{*}Channel")), entry)
    return _serialize_document(document)


def _get_physical_size(pixels: Element, axis: str, unit: str) -> float | None:
    stored_unit = normalize_length_unit(pixels.get(f"PhysicalSize{axis}Unit", MICROMETER))
    return convert_length(float(pixels.get(f"PhysicalSize{axis}", 0)), stored_unit, unit) or None


def _matches_dimensions(document: Element, sizes: dict[str, int], image_count: int) -> bool:
    expected_sizes = {axis: sizes.get(axis, 1) for axis in "XYZT"}
    expected_sizes["C"] = sizes.get("C", 1) * sizes.get("S", 1)
    elements = document.findall(".//{*}Pixels")
    return len(elements) == image_count and all(
        pixels.get(f"Size{axis}") == str(length)
        and len(pixels.findall("{*}Channel")) in (0, sizes.get("C", 1))
        for pixels in elements
        for axis, length in expected_sizes.items()
    )


def _create_document(layout: Layout, sizes: dict[str, int], image_count: int) -> Element:
    metadata = layout.metadata
    fields: dict[str, Any] = {}
    lengths = (*(metadata.pixel_size or (None, None)), metadata.z_step)
    for axis, length in zip("XYZ", lengths, strict=True):
        if length and (micrometers := convert_length(length, metadata.unit, MICROMETER)):
            fields[f"PhysicalSize{axis}"] = micrometers
    if metadata.frame_interval:
        fields["TimeIncrement"] = metadata.frame_interval
    sample_count = sizes.get("S", 1)
    separate, contiguous = (sample_count, 1) if layout.axes.endswith("SYX") else (1, sample_count)
    plane_count = math.prod(length for axis, length in sizes.items() if axis in "TZC")
    stored_shape = plane_count, separate, 1, sizes["Y"], sizes["X"], contiguous
    xml = OmeXml()
    for _ in range(image_count):
        xml.addimage(
            layout.dtype, tuple(sizes.values()), stored_shape, axes="".join(sizes), **fields
        )
    document = ElementTree.fromstring(xml.tostring())
    for pixels in document.findall(".//{*}Pixels"):
        for channel, name in zip(
            pixels.findall("{*}Channel"), metadata.channel_names, strict=False
        ):
            channel.set("Name", name)
    return document


def _serialize_document(document: Element) -> bytes:
    """Encode as ASCII, which TIFF requires, with OME as the default namespace."""
    namespace = document.tag[: document.tag.find("}") + 1]
    if namespace:
        for element in document.iter():
            element.tag = element.tag.removeprefix(namespace)
        document.set("xmlns", namespace[1:-1])
    return b'<?xml version="1.0" encoding="UTF-8"?>' + ElementTree.tostring(document)
