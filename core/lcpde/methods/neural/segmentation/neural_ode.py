"""φ and an embedding of the image evolve together under a learned field, solved by torchdiffeq."""

from functools import partial

import torch
from torch import Tensor, nn
from torchdiffeq import odeint

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde.methods.neural.network import (
    Network,
    ZeroInitializedConv2d,
    create_convolution,
    depth_to_space,
    space_to_depth,
)
from lcpde.methods.neural.segmentation import unet
from lcpde.methods.neural.segmentation.base import (
    NeuralLevelSetModel,
    NeuralLevelSetTrainer,
    compute_mask_loss,
)
from lcpde.methods.neural.segmentation.dataset import Batch
from lcpde.model.description import Equation
from lcpde.model.tile_processor import TileContext

_PHI_CHANNELS, _EMBEDDING_CHANNELS, _HIDDEN_CHANNELS = 4, 12, 16
"""φ has four channels, one for each pixel of a 2 × 2 block."""
_VELOCITY_SCALE = 4.0
_STEP_RADIUS = 4
_UNCORRECTED_LOSS_WEIGHT = 0.5


class ContourFlow(Network):
    """A neural ODE whose state is φ and a U-Net embedding, in the layout of `space_to_depth`."""

    def __init__(self, channel_count: int) -> None:
        super().__init__()
        self.initial_phi = create_convolution(channel_count, 1, 1)
        self.embedding = nn.Sequential(
            unet.UNet(channel_count), create_convolution(unet.WIDTHS[0], _EMBEDDING_CHANNELS, 1)
        )
        self.field_encoder = create_convolution(
            _PHI_CHANNELS + _EMBEDDING_CHANNELS, _HIDDEN_CHANNELS
        )
        self.time_embedding = nn.Parameter(torch.zeros(_HIDDEN_CHANNELS, 1, 1))
        self.field_decoder = ZeroInitializedConv2d(
            _HIDDEN_CHANNELS, _PHI_CHANNELS + _EMBEDDING_CHANNELS, 1
        )
        self.correction = ZeroInitializedConv2d(
            _PHI_CHANNELS + _EMBEDDING_CHANNELS, _PHI_CHANNELS, 1
        )

    def get_stored_members(self) -> dict[str, nn.Module | Tensor]:
        return {
            "first_phi": self.initial_phi,
            "embed": self.embedding,
            "sense": self.field_encoder,
            "clock": self.time_embedding,
            "move": self.field_decoder,
            "correct": self.correction,
        }

    def forward(
        self,
        image: Tensor,
        step_count: int,
        last_step: int,
        cancel: CancellationToken | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Return φ at t = `last_step` / `step_count`, and the correction ψ.

        The step size is fixed, so that all tiles use the same discretization.
        """

        def compute_velocity(time: Tensor, state: Tensor) -> Tensor:
            check_cancelled(cancel)
            hidden = self.field_encoder(state).add_(time * self.time_embedding).tanh_()
            return self.field_decoder(hidden).mul_(_VELOCITY_SCALE)

        state = torch.cat(
            [space_to_depth(self.initial_phi(image)), self.embedding(space_to_depth(image))], 1
        )
        times = torch.arange(last_step + 1, device=image.device) / step_count
        # `odeint` stores the state at each requested time, so request only the endpoints.
        endpoints = times[:: max(last_step, 1)]
        solver_options = {"grid_constructor": lambda *_: times}
        state = odeint(
            compute_velocity, state, endpoints, method="midpoint", options=solver_options
        )[-1]
        return depth_to_space(state[:, :_PHI_CHANNELS], image), depth_to_space(
            self.correction(state), image
        )


class NeuralOdeModel(NeuralLevelSetModel):
    """Segments an image with a `ContourFlow`. ψ is added only after the final time step."""

    network_type, stride = ContourFlow, unet.STRIDE

    @property
    def receptive_radius(self) -> int:
        return unet.RECEPTIVE_RADIUS + _STEP_RADIUS * self.time_steps

    def compute_phi(self, image: Tensor, context: TileContext) -> Tensor:
        return unet.average_with_flip(partial(self._solve_ode, cancel=context.cancel), image)

    def _solve_ode(self, image: Tensor, cancel: CancellationToken | None) -> Tensor:
        phi, correction = self.network(image, self.time_steps, self.active_step_count, cancel)
        return phi + correction if self.active_step_count == self.time_steps else phi

    def equations(self) -> list[Equation]:
        section = f"Neural ODE: networks of {self.network.parameter_count:,} weights"
        return [
            Equation(
                section,
                "γ = (φ, h), h(0) = CNN(u₀)",
                r"\gamma = (\varphi, h),\ h(0) = \mathrm{CNN}(u_0)",
            ),
            Equation(section, "dγ/dt = f(γ, t)", r"d\gamma / dt = f(\gamma, t)"),
            Equation(section, "φ = φ(1) + ψ(γ(1))", r"\varphi = \varphi(1) + \psi(\gamma(1))"),
        ]


class NeuralOdeTrainer(NeuralLevelSetTrainer[ContourFlow]):
    """Backpropagates the mask loss through the ODE solver."""

    model_type = NeuralOdeModel

    def compute_batch_loss(self, network: ContourFlow, batch: Batch) -> tuple[Tensor]:
        """Return the loss of φ(1) + ψ and of φ(1). Without the latter, φ might not evolve."""
        step_count = self.settings["time_steps"]
        phi, correction = network(batch.image, step_count, step_count)
        return (
            compute_mask_loss(phi + correction, batch)
            + _UNCORRECTED_LOSS_WEIGHT * compute_mask_loss(phi, batch),
        )
