"""Kernels that minimise hand-designed energies."""
