"""The classical restoration methods, whose result minimizes an energy."""

from lcpde.methods.base import Method
from lcpde.settings import Setting

MAX_BLUR_SIGMA = 15.0
_AUTO_HELP = "On auto it is tuned on the pairs or, without pairs, set from the noise estimate."


def _create_weight_setting(name: str, label: str, description: str) -> Setting:
    return Setting(
        name,
        label,
        float,
        None,
        f"{description} In units of the image, where white is 1. {_AUTO_HELP}",
        limits=(0, 1e38),
        slider=(1e-5, 1),
        is_logarithmic=True,
        is_live=True,
    )


_LAMBDA_SETTING = _create_weight_setting("lambda", "λ", "The smoothing strength.")
BLUR_SETTING, KERNEL_SETTING = _BLUR_SETTINGS = (
    Setting(
        "blur",
        "Blur",
        float,
        None,
        "The standard deviation in pixels of a Gaussian blur to remove. On auto it is measured "
        "on the pairs or, without pairs, 0.",
        limits=(0, MAX_BLUR_SIGMA),
        slider=(0, 5),
        is_live=True,
    ),
    Setting(
        "kernel",
        "Kernel",
        str,
        "",
        "An image file of the blur kernel (point spread function), used instead of the Gaussian.",
    ),
)
_COUPLING_SETTING = Setting(
    "coupling",
    "Coupling",
    str,
    "joint",
    "Whether the colour channels share their edges, or each is restored separately.",
    choices=("joint", "separate"),
    is_live=True,
    is_advanced=True,
)
STOPPING_SETTINGS = (
    Setting(
        "tolerance",
        "Tolerance",
        float,
        5e-4,
        "Stop once the energy is within this fraction of its minimum.",
        limits=(1e-6, 0.1),
        slider=(1e-5, 1e-2),
        is_logarithmic=True,
        is_live=True,
        is_advanced=True,
    ),
    Setting(
        "iterations",
        "Iterations",
        int,
        3000,
        "Stop after this many iterations even if the energy is still decreasing.",
        limits=(1, 1_000_000),
        is_advanced=True,
    ),
)


def _create_method(
    name: str, title: str, summary: str, model_class_name: str, *settings: Setting
) -> Method:
    return Method(
        name,
        title,
        "Classical",
        summary,
        (*settings, *STOPPING_SETTINGS),
        trainer="lcpde.methods.variational.tuning:create_tuner",
        model=f"lcpde.methods.variational.energies:{model_class_name}",
        needs_training=False,
    )


METHODS = (
    _create_method(
        "rof",
        "Total variation (ROF)",
        "Rudin, Osher and Fatemi's total variation: preserves edges, removes noise and blur.",
        "RofModel",
        _LAMBDA_SETTING,
        *_BLUR_SETTINGS,
        _COUPLING_SETTING,
    ),
    _create_method(
        "chambolle-lions",
        "Chambolle-Lions",
        "Decomposes the image into an edge component and a smooth one, which avoids staircasing.",
        "ChambolleLionsModel",
        _create_weight_setting("nu1", "ν₁", "The penalty weight of edges, in the component u₁."),
        _create_weight_setting(
            "nu2", "ν₂", "The penalty weight of curvature, in the smooth component u₂."
        ),
        *_BLUR_SETTINGS,
        _COUPLING_SETTING,
        Setting(
            "component",
            "Component",
            str,
            "sum",
            "The output: the restored image, or one of its two components.",
            choices=("sum", "edges", "smooth"),
            is_live=True,
        ),
    ),
    _create_method(
        "ctv",
        "Colour TV (CTV)",
        "Blomgren and Chan's total variation, which smooths a channel with weak detail less.",
        "ColorTvModel",
        _LAMBDA_SETTING,
    ),
    _create_method(
        "pl",
        "Parallel level sets (PL)",
        "Ehrhardt and Arridge's penalty, which favours edges that are parallel in every channel.",
        "ParallelLevelSetsModel",
        _LAMBDA_SETTING,
        _create_weight_setting(
            "beta", "β", "The edge threshold for the difference between adjacent pixels."
        ),
    ),
)
