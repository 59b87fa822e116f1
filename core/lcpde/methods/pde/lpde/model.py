"""The compact PDE with an indicator: an auxiliary unknown that is not part of the output."""

from lcpde.methods.pde.lcpde.formulation import INDICATOR_NAME
from lcpde.methods.pde.lcpde.model import LcpdeModel
from lcpde.model.description import Equation


class LpdeModel(LcpdeModel):
    """An `LcpdeModel` whose last unknown is the indicator, initialized to the luminance."""

    has_indicator = True

    def _build_definitions(self) -> list[Equation]:
        luminance = self._unknown_names[0] + "(0)"
        if self.formulation.is_undamped and self.channel_count == 3:
            luminance = f"({' + '.join(name + '(0)' for name in self._unknown_names[:3])}) / 3"
        equation_text = f"u^{{{INDICATOR_NAME}}}(0) = {luminance}"
        return [
            *super()._build_definitions(),
            Equation("Definitions", equation_text, equation_text),
        ]
