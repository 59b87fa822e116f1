"""The light and dark palettes, and icons tinted with the palette's colors."""

from functools import cache
from importlib.resources import files

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QColor, QIcon, QImage, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from lcpde_gui.preferences import get_preferences

THEMES = ("System", "Light", "Dark")
_PREFERENCE_KEY = "theme"
_Role = QPalette.ColorRole
WARNING_ROLE = _Role.LinkVisited
"""The palette role for warnings. Qt defines none, and `LinkVisited` is otherwise unused."""

# Maps each role to its (light, dark) colors.
_COLORS_BY_ROLE = {
    _Role.Window: ("#f3f4f6", "#2e3136"),
    _Role.Base: ("#ffffff", "#17191c"),
    _Role.AlternateBase: ("#f6f7f9", "#222428"),
    _Role.Button: ("#f7f8fa", "#3a3e44"),
    _Role.WindowText: ("#1d2127", "#e4e6ea"),
    _Role.Text: ("#1d2127", "#e4e6ea"),
    _Role.ButtonText: ("#1d2127", "#e4e6ea"),
    _Role.PlaceholderText: ("#646c77", "#9ba2ac"),
    _Role.Highlight: ("#0b66a8", "#2a76b5"),
    _Role.Accent: ("#0b66a8", "#2a76b5"),
    _Role.HighlightedText: ("#ffffff", "#ffffff"),
    _Role.Link: ("#0b66a8", "#6db8f2"),
    WARNING_ROLE: ("#a34d00", "#f0b04a"),
    _Role.Mid: ("#cdd1d7", "#50555d"),
    _Role.ToolTipBase: ("#ffffff", "#34373c"),
    _Role.ToolTipText: ("#1d2127", "#e4e6ea"),
}
_DISABLED_TEXT_COLORS = ("#9ca2ab", "#6d727a")


def get_theme() -> str:
    """Return the stored theme name, which is one of `THEMES`."""
    return str(get_preferences().value(_PREFERENCE_KEY, THEMES[0]))


def set_theme(name: str) -> None:
    """Store the theme `name` in the preferences and apply it."""
    get_preferences().setValue(_PREFERENCE_KEY, name)
    apply_theme()


def apply_theme() -> None:
    """Set the application palette from the stored theme, or from the system color scheme."""
    is_system_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    is_dark = {"Light": False, "Dark": True}.get(get_theme(), is_system_dark)
    palette = QPalette(
        QColor(_COLORS_BY_ROLE[_Role.Button][is_dark]),
        QColor(_COLORS_BY_ROLE[_Role.Window][is_dark]),
    )
    for role, colors in _COLORS_BY_ROLE.items():
        palette.setColor(role, QColor(colors[is_dark]))
    for role in (_Role.WindowText, _Role.Text, _Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(_DISABLED_TEXT_COLORS[is_dark]))
    QApplication.setPalette(palette)


def load_icon(name: str, role: QPalette.ColorRole = _Role.WindowText) -> QIcon:
    """Return the icon `name` in the current color of `role`. Reload it after a palette change."""
    icon = QIcon()
    for mode, group in (
        (QIcon.Mode.Normal, QPalette.ColorGroup.Active),
        (QIcon.Mode.Disabled, QPalette.ColorGroup.Disabled),
    ):
        image = _render_icon(name, QApplication.palette().color(group, role).name())
        icon.addPixmap(QPixmap.fromImage(image), mode)
    return icon


@cache
def _render_icon(name: str, color: str) -> QImage:
    svg_bytes = files("lcpde.resources").joinpath("icons", f"{name}.svg").read_bytes()
    image = QImage(144, 144, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(QByteArray(svg_bytes.replace(b"currentColor", color.encode()))).render(painter)
    return image
