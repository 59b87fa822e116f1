"""Trains the PDE with an indicator, under an L2 penalty."""

from lcpde.methods.base import TrainingContext
from lcpde.methods.pde.common.trainer import PdeTrainer
from lcpde.methods.pde.lcpde.trainer import LcpdeProblem
from lcpde.methods.pde.lpde.model import LpdeModel
from lcpde.optim.ridge import RidgeSolver


class LpdeProblem(LcpdeProblem):
    """The `PdeProblem` of the `lpde` method."""

    model_class = LpdeModel


class LpdeTrainer(PdeTrainer):
    """Trains an `LpdeModel`."""

    solver_class = RidgeSolver

    def __init__(self, context: TrainingContext) -> None:
        super().__init__(context, LpdeProblem(context))
