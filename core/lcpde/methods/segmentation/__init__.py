"""The classical segmentation methods: Chan-Vese and Mumford-Shah."""

from dataclasses import replace

from lcpde.methods.base import Implementation, Method
from lcpde.methods.variational import STOPPING_SETTINGS
from lcpde.model.task_types import SEGMENT, TASK_SETTING
from lcpde.settings import Setting

GROUP = "Classical segmentation"
FOREGROUND_CHOICES = "bright", "dark", "inner"
_AUTO_HELP = "On auto it is tuned on the pairs."
_TUNER = "lcpde.methods.segmentation.tuning:create_tuner"
_TOLERANCE_SETTING = replace(
    STOPPING_SETTINGS[0], help="Stop once the energy changes by less than this fraction."
)
_ITERATIONS_SETTING = STOPPING_SETTINGS[1]

_FOREGROUND_SETTING = Setting(
    "foreground", "Foreground", str, "auto",
    "Which region is the object: the bright one, the dark one, or the one that covers less of the "
    "image's border. On auto it is selected on the pairs; without pairs it is the bright one.",
    choices=("auto", *FOREGROUND_CHOICES), is_live=True,
)  # fmt: skip
START_SETTING = Setting(
    "start", "Start", str, "auto",
    "The initial contour: Otsu's threshold, a checkerboard, or the shape below, whose interior is "
    "then the object. On auto, otsu or shape is selected on the pairs.",
    choices=("auto", "otsu", "checkerboard", "shape"), is_live=True,
)  # fmt: skip
SHAPE_SETTING = Setting(
    "shape", "Shape", str, "",
    "The initial shape: vertices as x,y in fractions of the width and height, such as "
    "'0.1,0.1 0.9,0.1 0.5,0.9', with ; between polygons. If empty, a centred ellipse.",
    is_live=True, is_advanced=True, is_shape=True,
)  # fmt: skip


def _create_weight_setting(
    name: str, label: str, description: str, slider: tuple[float, float]
) -> Setting:
    return Setting(
        name, label, float, None, f"{description} {_AUTO_HELP}",
        limits=(0, 1e6), slider=slider, is_logarithmic=True, is_live=True,
    )  # fmt: skip


def _create_offset_setting(name: str, label: str, description: str) -> Setting:
    return Setting(
        name,
        label,
        float,
        None,
        f"{description} {_AUTO_HELP}",
        limits=(-100, 100),
        slider=(-1, 1),
        is_live=True,
    )


CHAN_VESE = Method(
    "chan-vese",
    "Chan-Vese",
    GROUP,
    "Two regions of uniform colour separated by a short contour, computed with a level set.",
    (
        _create_weight_setting(
            "mu",
            "μ",
            "The penalty weight of the contour's length: higher gives rounder shapes.",
            (1e-3, 30),
        ),
        _create_offset_setting(
            "nu", "ν", "The penalty weight of the objects' area: higher shrinks them."
        ),
        _create_weight_setting(
            "lambda1", "λ₁", "The weight of the variance inside the contour.", (0.03, 30)
        ),
        _create_weight_setting(
            "lambda2", "λ₂", "The weight of the variance outside the contour.", (0.03, 30)
        ),
        _FOREGROUND_SETTING,
        START_SETTING,
        SHAPE_SETTING,
        _TOLERANCE_SETTING,
        replace(_ITERATIONS_SETTING, default=400, limits=(1, 5000)),
    ),
    trainer=_TUNER,
    model="lcpde.methods.segmentation.chan_vese:ChanVeseModel",
    needs_training=False,
    task_type=SEGMENT,
)

MUMFORD_SHAH = Method(
    "mumford-shah",
    "Mumford-Shah",
    GROUP,
    "A piecewise smooth image and its edge set. For masks, the smooth image is thresholded.",
    (
        _create_weight_setting("alpha", "α", "The smoothing strength between edges.", (0.1, 300)),
        replace(
            _create_weight_setting(
                "lambda", "λ", "The penalty weight of an edge, in squared intensity.", (1e-4, 10)
            ),
            limits=(0, 1e38),
        ),
        Setting(
            "component", "Component", str, "smooth",
            "The output: the smooth image (thresholded, for masks) or the edge set.",
            choices=("smooth", "edges"), is_live=True,
        ),
        _create_offset_setting("level", "Level", "For masks: the threshold's offset above Otsu's."),
        _FOREGROUND_SETTING,
        TASK_SETTING,
        replace(_TOLERANCE_SETTING, default=2e-3),
        replace(_ITERATIONS_SETTING, default=1000),
    ),
    trainer="lcpde.methods.variational.tuning:create_tuner",
    model="lcpde.methods.segmentation.mumford_shah:MumfordShahModel",
    needs_training=False,
    alternatives={
        SEGMENT: Implementation(
            _TUNER, "lcpde.methods.segmentation.mumford_shah:MumfordShahSegmentationModel"
        )
    },
)  # fmt: skip

METHODS = CHAN_VESE, MUMFORD_SHAH
