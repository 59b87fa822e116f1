"""Axis strings, which have one letter for each dimension of an array.

Y and X span a plane, and S indexes its color samples. Every other letter is a stack axis, along
which planes are independent: Z, T, C (fluorescence channel), P (position), I and Q (unnamed).
"""

from pathlib import Path

from lcpde.errors import LcpdeError

AXIS_NAMES = {
    "T": "time point",
    "Z": "slice",
    "C": "channel",
    "P": "position",
    "I": "plane",
    "Q": "plane",
}
PLANE_AXES = "YXS"
_MAX_SAMPLE_COUNT = 4
"""The maximum length of a dimension that is inferred to be color samples or channels."""


class AmbiguousAxesError(LcpdeError):
    """A file does not declare its axes, and its `shape` matches all the axes in `choices`."""

    def __init__(self, path: Path, shape: tuple[int, ...], choices: tuple[str, ...]) -> None:
        self.path, self.shape, self.choices = path, shape, choices
        options = "; ".join(f"{axes} for {describe_axes(axes, shape)}" for axes in choices)
        super().__init__(
            f"{path} has shape {shape} and does not declare its axes. "
            f"Specify them with --axes (axes= in Python): {options}"
        )


def get_stack_axes(axes: str) -> str:
    """Return `axes` without Y, X and S."""
    return "".join(axis for axis in axes if axis not in PLANE_AXES)


def describe_axes(axes: str, shape: tuple[int, ...]) -> str:
    """Return a description for the user, such as "3 slices of 128 x 96 grey"."""
    sizes = dict(zip(axes, shape, strict=True))
    color_mode = ("grey", "grey with alpha", "colour", "colour with alpha")[sizes.get("S", 1) - 1]
    counts = [
        f"{sizes[axis]} {AXIS_NAMES.get(axis, 'plane')}{'s' * (sizes[axis] != 1)}"
        for axis in get_stack_axes(axes)
    ]
    return f"{' x '.join(counts) or 'one image'} of {sizes['X']} x {sizes['Y']} {color_mode}"


def parse_axes(text: str) -> str:
    """Validate an axis string and return it in uppercase."""
    axes = text.upper()
    has_valid_letters = set(axes) <= {*AXIS_NAMES, *PLANE_AXES}
    if not has_valid_letters or len(set(axes)) < len(axes) or "YX" not in axes:
        raise LcpdeError(
            f"Invalid axes {text!r}: expected one letter for each dimension, such as ZYX. "
            "YX is the plane, S colour, Z depth, T time, C channel and I any other"
        )
    return axes


def join_axes_hints(*hint_lists: str | None) -> str:
    """Merge axis strings into a comma-terminated list of hints, such as "ZYX,YXC,".

    Hints apply only to a file with ambiguous axes, which uses the first that matches its shape.
    """
    hints = (hint for text in hint_lists if text for hint in text.split(",") if hint)
    return "".join(f"{hint}," for hint in dict.fromkeys(hints))


def resolve_axes(
    path: Path, shape: tuple[int, ...], declared: str | None, requested: str | None
) -> str:
    """Return the axes of a stored array from those `declared` in the file and those `requested`.

    `requested` is an axis string or a list of hints. One axis string can serve a directory of
    mixed files: a stack that declares all its axes keeps them, and any other file uses `requested`
    only if that agrees on the position of Y.
    """
    if len(shape) < 2 or 0 in shape:
        raise LcpdeError(f"{path} has shape {shape}; expected at least 2 dimensions, none empty")
    if requested is not None and "," not in requested:
        requested = parse_axes(requested)
        if declared:
            outer_axes = get_stack_axes(declared[: declared.index("Y")])
            if outer_axes and not set(outer_axes) & set("IQ"):
                return declared
        sizes = dict(zip(requested, shape, strict=False))
        matches_shape = len(requested) == len(shape) and sizes.get("S", 1) <= _MAX_SAMPLE_COUNT
        if matches_shape and (declared is None or declared.index("Y") == requested.index("Y")):
            return requested
        if len(shape) > 2 and (declared is None or set(declared) & set("IQ")):
            raise LcpdeError(f"The axes {requested} do not match the shape {shape} of {path}")
    if declared is not None:
        return declared
    choices = _infer_axes(shape)
    if not choices:
        raise LcpdeError(f"{path} has {len(shape)} dimensions; specify them with --axes")
    matching_hints = [hint for hint in (requested or "").split(",") if hint in choices]
    if len(choices) > 1 and not matching_hints:
        raise AmbiguousAxesError(path, shape, choices)
    return (matching_hints or choices)[0]


def _infer_axes(shape: tuple[int, ...]) -> tuple[str, ...]:
    """Return the plausible axes for `shape`. A last dimension of 3 is RGB by convention."""
    first, last = shape[0], shape[-1]
    match len(shape):
        case 2:
            return ("YX",)
        case 3 if last in (1, 3):
            return ("YXS",)
        case 3 if last <= _MAX_SAMPLE_COUNT:
            return "YXC", "YXS"
        case 3 if 1 < first <= _MAX_SAMPLE_COUNT:
            return ("ZYX", "TYX", "CYX") + (("SYX",) if first > 2 else ())
        case 3:
            return (
                ("IYX",) if last > 4 * _MAX_SAMPLE_COUNT or last >= first else ("IYX", "YXC", "YXZ")
            )
        case 4 if last in (1, 3):
            return ("IYXS",)
        case 4 if last <= _MAX_SAMPLE_COUNT:
            return "ZYXC", "TYXC", "IYXS"
        case 4:
            return ("ZCYX", "TCYX", "CZYX", "TZYX") + (("ISYX",) if shape[1] == 3 else ())
        case 5:
            return ("TZYXC", "TZYXS") if last <= _MAX_SAMPLE_COUNT else ("TZCYX", "TCZYX")
    return ()
