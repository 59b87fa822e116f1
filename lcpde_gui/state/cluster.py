"""The Dask cluster that runs batches, comparisons and sweeps."""

from PySide6.QtCore import QObject, Signal

from lcpde_gui.preferences import get_preferences

_PREFERENCE_KEY = "scheduler"


class ClusterConfig(QObject):
    """The scheduler address, which persists in the preferences."""

    changed = Signal()

    @property
    def scheduler(self) -> str | None:
        """The scheduler address, or None for local execution."""
        return str(get_preferences().value(_PREFERENCE_KEY, "")) or None

    def set_scheduler(self, address: str) -> None:
        """Store `address`. An empty string selects local execution."""
        get_preferences().setValue(_PREFERENCE_KEY, address)
        self.changed.emit()
