"""Solvers for a smooth function plus an L1 or L2 penalty, on flat vectors of unknowns."""
