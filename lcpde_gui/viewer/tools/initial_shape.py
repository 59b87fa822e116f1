"""The tool that draws the initial contour of a segmentation."""

from PySide6.QtCore import QObject, QPointF, Qt
from PySide6.QtGui import QColor, QGuiApplication

from lcpde.errors import SettingError
from lcpde.methods.segmentation import SHAPE_SETTING, START_SETTING
from lcpde.methods.segmentation.initial_shapes import Polygon, format_shape, parse_shape
from lcpde_gui.state.run_config import RunConfig
from lcpde_gui.state.undo import UndoStack
from lcpde_gui.viewer.canvas.stroke_editor import StrokeEditor

_MAX_VERTEX_COUNT = 60


class InitialShapeTool(QObject):
    """Stores drawn polygons in the `SHAPE` setting, so they are undone and saved with it."""

    def __init__(
        self,
        run_config: RunConfig,
        undo_stack: UndoStack,
        stroke_editor: StrokeEditor,
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self._run_config, self._undo_stack = run_config, undo_stack
        self._stroke_editor = stroke_editor
        self._image_shape: tuple[int, ...] | None = None
        stroke_editor.stroke_finished.connect(self._store_polygon)
        run_config.values_changed.connect(self._configure_editor)

    @property
    def is_available(self) -> bool:
        """Whether the selected method has the `SHAPE` setting."""
        return SHAPE_SETTING in self._run_config.method.settings

    def set_image_shape(self, shape: tuple[int, ...] | None) -> None:
        """Activate the tool on an image of (height, width) `shape`. None deactivates it."""
        self._image_shape = shape
        self._configure_editor()

    def _get_polygons(self) -> list[Polygon]:
        values = self._run_config.values
        try:
            return (
                parse_shape(values[SHAPE_SETTING.name])
                if values.get(START_SETTING.name) == "shape"
                else []
            )
        except SettingError:
            return []

    def _configure_editor(self) -> None:
        if self._image_shape:
            (height, width), editor = self._image_shape, self._stroke_editor
            editor.color, editor.brush_width = QColor(Qt.GlobalColor.white), 0
            editor.polygons = [
                [QPointF(x * width, y * height) for x, y in polygon]
                for polygon in self._get_polygons()
            ]
            editor.changed.emit()

    def _store_polygon(self, points: list[QPointF]) -> None:
        if not self._image_shape or len(points) < 3:
            return
        height, width = self._image_shape
        polygon = [
            (_normalize_coordinate(point.x(), width), _normalize_coordinate(point.y(), height))
            for point in points[:: 1 + len(points) // _MAX_VERTEX_COUNT]
        ]
        has_shift = QGuiApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier
        polygons = [*self._get_polygons(), polygon] if has_shift else [polygon]
        self._undo_stack.beginMacro("Draw Initial Shape")
        self._run_config.set_value(SHAPE_SETTING.name, format_shape(polygons))
        self._run_config.set_value(START_SETTING.name, "shape")
        self._undo_stack.endMacro()


def _normalize_coordinate(coordinate: float, size: int) -> float:
    return min(max(coordinate / size, 0.0), 1.0)
