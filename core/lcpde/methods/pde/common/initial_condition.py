"""The initial condition u(0): a linear map of the input, fitted by least squares.

It contains the zeroth-order terms, which change exposure and color. For a mosaic or a blurred
image, a stencil is applied first. For plain denoising it is exactly the identity, which preserves
local means.
"""

from dataclasses import dataclass

import numpy as np

from lcpde.errors import LcpdeError
from lcpde.kernels.planes import to_planes
from lcpde.kernels.stencil import apply_stencil
from lcpde.model.description import Equation, Term, build_linear_equation

_ALL_ROWS = slice(None)


@dataclass(frozen=True)
class InitialCondition:
    """An optional stencil followed by an affine color transform."""

    color_transform: np.ndarray
    """An affine map of shape (channels_out, channels + 1); the last column is the offset."""
    stencil: np.ndarray | None = None
    """Shape (period, period, channels, channels_in, size, size): one kernel per mosaic phase."""

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "InitialCondition":
        """Read the `arrays` of a model file. Raise `LcpdeError` if their shapes are invalid."""
        color_transform, stencil = arrays["colours"], arrays.get("stencil")
        is_valid = color_transform.shape in ((1, 2), (1, 4), (3, 2), (3, 4))
        if is_valid and stencil is not None:
            period, size = len(stencil), stencil.shape[-1]
            outer_shape = period, period, color_transform.shape[1] - 1
            valid_shapes = [(*outer_shape, input_count, size, size) for input_count in (1, 3)]
            is_valid_size = size in range(1, 64, 2)
            is_valid = stencil.shape in valid_shapes and period in (1, 2) and is_valid_size
        if not is_valid:
            stencil_text = "" if stencil is None else f" and 'stencil' of shape {stencil.shape}"
            raise LcpdeError(
                f"invalid initial condition: 'colours' of shape {color_transform.shape}"
                f"{stencil_text}; expected 1 or 3 input and output channels"
                + ("" if stencil is None else ", a period of 1 or 2, and an odd size below 64")
            )
        return cls(color_transform, stencil)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """The arrays, keyed as in a model file."""
        arrays = {"colours": self.color_transform}
        return arrays if self.stencil is None else arrays | {"stencil": self.stencil}

    @property
    def channels_in(self) -> int:
        return self.color_transform.shape[1] - 1 if self.stencil is None else self.stencil.shape[3]

    @property
    def channels_out(self) -> int:
        return len(self.color_transform)

    @property
    def halo(self) -> int:
        """The stencil's radius in pixels."""
        return 0 if self.stencil is None else self.stencil.shape[-1] // 2

    @property
    def period(self) -> int:
        """The mosaic's period in pixels, or 1 without a mosaic."""
        return 1 if self.stencil is None else len(self.stencil)

    def compute_planes(
        self,
        pixels: np.ndarray,
        basis: np.ndarray,
        out: np.ndarray | None = None,
        rows: slice = _ALL_ROWS,
    ) -> np.ndarray:
        """Return `basis` @ u(0) for `rows` of the (H, W, C) `pixels`, as (C, H, W) planes."""
        color_transform = basis @ self.color_transform
        if pixels.shape[2] < self.channels_in:
            pixels = np.broadcast_to(pixels, (*pixels.shape[:2], self.channels_in))
        if self.stencil is None:
            return to_planes(pixels[rows], color_transform, out)
        top, bottom, _ = rows.indices(len(pixels))
        source_top = max(top - self.halo, 0) // self.period * self.period
        stencil = np.einsum("ac,pqcikl->pqaikl", color_transform[:, :-1], self.stencil)
        source = to_planes(pixels[source_top : bottom + self.halo])
        planes = apply_stencil(source, stencil, color_transform[:, -1])[
            :, top - source_top : bottom - source_top
        ]
        if out is not None:
            out[:] = planes
        return planes if out is None else out

    def build_equations(self) -> list[Equation]:
        """Return the equations that define u(0) in terms of the input f."""
        section = "Initial condition"
        input_text, input_latex = "f", "f"
        equations = []
        if self.stencil is not None:
            input_text, input_latex = "(K∗f)", r"(K \ast f)"
            stencil_size = self.stencil.shape[-1]
            description = f"a {stencil_size}×{stencil_size} stencil" + (
                " for each phase" if self.period > 1 else ""
            )
            equations.append(
                Equation(
                    section,
                    f"K = {description}",
                    rf"K = \mathrm{{{description}}}".replace(" ", r"\ ").replace("×", r"\times "),
                )
            )
        row_count, column_count = self.color_transform.shape
        if (
            np.array_equal(self.color_transform, np.eye(row_count, column_count))
            and column_count == row_count + 1
        ):
            return [Equation(section, f"u(0) = {input_text}", f"u(0) = {input_latex}"), *equations]
        for output_superscript, (*weights, offset) in zip(
            _get_superscripts(row_count), self.color_transform, strict=True
        ):
            terms = [
                Term(weight, input_text + superscript, input_latex + superscript)
                for weight, superscript in zip(
                    weights, _get_superscripts(column_count - 1), strict=True
                )
            ]
            left_side = f"u{output_superscript}(0)"
            equations.append(
                build_linear_equation(section, left_side, left_side, [*terms, Term(offset, "", "")])
            )
        return equations


def _get_superscripts(channel_count: int) -> list[str]:
    return [""] if channel_count == 1 else [f"^{{{name}}}" for name in "RGB"]
