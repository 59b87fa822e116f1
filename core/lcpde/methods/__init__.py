"""The registry of methods."""

from lcpde.errors import SettingError
from lcpde.methods import neural, segmentation, variational
from lcpde.methods.base import Method
from lcpde.methods.pde import diffusion, lcpde, lpde
from lcpde.model.task_types import TASK_TYPES, TaskType

_ALL_METHODS = [
    diffusion.METHOD,
    lcpde.METHOD,
    lpde.METHOD,
    *variational.METHODS,
    *segmentation.METHODS,
    *neural.METHODS,
]
METHODS: dict[str, Method] = {method.name: method for method in _ALL_METHODS}
DEFAULT_METHOD = diffusion.METHOD.name
COMPARED_METHODS = tuple(
    dict.fromkeys(name for task_type in TASK_TYPES.values() for name in task_type.compared_methods)
)
"""The default methods of a comparison, over all task types."""


def find_method(name: str) -> Method:
    """Return the declaration of a method.

    Parameters
    ----------
    name : str
        A name that ``lcpde methods`` lists, such as ``"diffusion"`` or ``"rof"``.

    Returns
    -------
    Method
        The declaration, with the method's `title`, `settings` and `make_model`.

    Raises
    ------
    LcpdeError
        If there is no method `name`.

    Examples
    --------
    >>> from lcpde.methods import find_method
    >>> method = find_method("rof")
    >>> method.needs_training, "lambda" in [setting.name for setting in method.settings]
    (False, True)
    """
    if name not in METHODS:
        raise SettingError(f"there is no method {name!r}; expected one of {', '.join(METHODS)}")
    return METHODS[name]


def get_compile_target(method: str, task_type: TaskType) -> str:
    """Return the name of the kernels to compile: "METHOD", or "METHOD:TASK" for an alternative."""
    return f"{method}:{task_type.name}" if task_type in find_method(method).alternatives else method


def parse_compile_target(target: str) -> tuple[Method, TaskType]:
    """Return the method and the task type of a compile target."""
    method_name, _, suffix = target.partition(":")
    method = find_method(method_name)
    return method, TASK_TYPES.get(suffix, method.task_type)
