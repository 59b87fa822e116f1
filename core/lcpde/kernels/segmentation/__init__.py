"""Solvers that segment an image into regions."""

from lcpde.kernels.segmentation.solver import ChanVeseSolver

__all__ = ["ChanVeseSolver"]
