"""The methods that train a PyTorch network. This module does not import PyTorch."""

from dataclasses import replace

from lcpde.methods.base import CLEAN_SETTING, Method
from lcpde.methods.variational import BLUR_SETTING, KERNEL_SETTING
from lcpde.model.task_types import SEGMENT
from lcpde.settings import Setting

GROUP = "Neural networks"
MAX_DOWNSCALE_FACTOR = 16


def _create_training_settings(iterations: int, learning_rate: float) -> tuple[Setting, Setting]:
    return (
        Setting(
            "iterations", "Iterations", int, iterations,
            "Adam steps on new random crops, per run and per resumption.",
            limits=(1, 10_000_000),
        ),
        Setting(
            "rate", "Learning rate", float, learning_rate,
            "Adam's peak learning rate. It decays to zero over the run.",
            limits=(1e-8, 1), slider=(1e-5, 0.1), is_logarithmic=True, is_live=True,
        ),
    )  # fmt: skip


def _create_time_steps_setting(default: int | None, description: str) -> Setting:
    return Setting("time_steps", "Time steps", int, default, description, limits=(1, 100))


def _create_method(
    name: str, title: str, summary: str, trainer: str, model: str, *settings: Setting
) -> Method:
    trainer, model = f"{__name__}.{trainer}", f"{__name__}.{model}"
    return Method(name, title, GROUP, summary, settings, trainer, model, is_neural=True)


ADVERSARIAL = _create_method(
    "adversarial",
    "Adversarial regulariser",
    "Learns a penalty from degraded images and unpaired clean ones. Removes noise and blur.",
    "adversarial.trainer:AdversarialTrainer",
    "adversarial.model:AdversarialModel",
    CLEAN_SETTING,
    Setting(
        "lambda", "λ", float, None,
        "Weight of the learned penalty, in units of the noise. On auto it is twice the RMS of "
        "the noise that passes through the adjoint of the blur.",
        limits=(0, 100), slider=(0.05, 10), is_logarithmic=True, is_live=True,
    ),
    replace(BLUR_SETTING, is_live=False),
    KERNEL_SETTING,
    _create_time_steps_setting(
        None, "Gradient descent steps that restore an image. On auto 6, or 10 with a blur."
    ),
    *_create_training_settings(1500, 0.005),
)  # fmt: skip

DURR = _create_method(
    "durr",
    "Recurrent restorer (DURR)",
    "For noise of unknown strength: repeats one learned step until a learned policy stops it.",
    "durr.trainer:DurrTrainer",
    "durr.model:DurrModel",
    Setting(
        "most_noise", "Maximum noise", float, 2.2,
        "The highest noise level to train for, as a multiple of the pairs' noise level.",
        limits=(0.1, 20), slider=(1, 5),
    ),
    _create_time_steps_setting(
        16, "The maximum number of steps. The highest noise level in training uses 70% of them."
    ),
    *_create_training_settings(4000, 0.002),
)  # fmt: skip

_DOWNSCALE_SETTING = Setting(
    "shrink", "Downscale factor", int, None,
    "The network's input is downscaled by this factor. On auto it depends on the objects' size.",
    limits=(1, MAX_DOWNSCALE_FACTOR),
)  # fmt: skip

_SEGMENTATION_METHODS = (
    _create_method(
        "learned-chan-vese",
        "Learned Chan-Vese",
        "Chan-Vese with a network of a few hundred weights instead of the curvature term.",
        "segmentation.learned_chan_vese:LearnedChanVeseTrainer",
        "segmentation.learned_chan_vese:LearnedChanVeseModel",
        _create_time_steps_setting(8, "Steps of the flow. Training backpropagates through them."),
        _DOWNSCALE_SETTING,
        *_create_training_settings(1000, 0.01),
    ),
    _create_method(
        "deep-level-sets",
        "Deep level sets",
        "A small U-Net predicts the level set, with the Chan-Vese energy in its training loss.",
        "segmentation.deep_level_sets:DeepLevelSetsTrainer",
        "segmentation.deep_level_sets:DeepLevelSetsModel",
        Setting(
            "length", "Length", float, 0.02,
            "Weight of the contour's length in the loss. Higher gives smoother outlines.",
            limits=(0, 100), slider=(1e-3, 3), is_logarithmic=True, is_live=True,
        ),
        Setting(
            "variance", "Variance", float, 0.01,
            "Weight of the variance inside and outside. Higher favours uniform objects.",
            limits=(0, 100), slider=(1e-3, 3), is_logarithmic=True, is_live=True,
        ),
        _DOWNSCALE_SETTING,
        *_create_training_settings(5000, 0.006),
    ),
    _create_method(
        "neural-ode",
        "Neural ODE",
        "The level set and an embedding of the image evolve together under a learned field.",
        "segmentation.neural_ode:NeuralOdeTrainer",
        "segmentation.neural_ode:NeuralOdeModel",
        _create_time_steps_setting(3, "Midpoint steps that solve the ODE."),
        _DOWNSCALE_SETTING,
        *_create_training_settings(3000, 0.006),
    ),
)  # fmt: skip

METHODS = (
    ADVERSARIAL,
    DURR,
    *(
        replace(method, task_type=SEGMENT, group=f"{GROUP}: masks")
        for method in _SEGMENTATION_METHODS
    ),
)
