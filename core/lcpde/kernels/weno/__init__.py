"""Fifth-order WENO reconstruction from cell means, for one-dimensional conservation laws."""

from lcpde.kernels.weno.reconstruct import (
    LINEAR_WEIGHTS,
    compute_smoothness,
    evaluate_parabolas,
    pad_periodic,
    reconstruct_faces,
)

__all__ = [
    "LINEAR_WEIGHTS",
    "compute_smoothness",
    "evaluate_parabolas",
    "pad_periodic",
    "reconstruct_faces",
]
