import pytest
from PySide6.QtCore import QUrl
from PySide6.QtWidgets import QApplication

from lcpde.model.typesetting import format_model_latex
from lcpde_gui.factories import create_equations_panel

pytestmark = pytest.mark.slow


def test_sections_typeset_without_markup(qtbot, show_panel, add_run):
    panel = show_panel(create_equations_panel)
    model = add_run(method="diffusion").model
    assert panel.section_selector.count() == len(
        {equation.section for equation in model.equations()}
    )
    for index in range(panel.section_selector.count()):
        panel.section_selector.setCurrentIndex(index)
        panel.redraw()
        assert panel.text.toPlainText()
        assert not set("_^") & set(panel.text.toPlainText())


def test_select_term_reveals_truncated_term(qtbot, workspace, show_panel, add_run):
    panel = show_panel(create_equations_panel)
    equations = add_run(method="diffusion").model.equations()
    last_equation = [equation for equation in equations if len(equation.terms) > 2][-1]
    term_index = [term.term_index for term in last_equation.terms if term.term_index is not None][
        -1
    ]
    workspace.model_selection.select_term(term_index)
    qtbot.waitUntil(lambda: f'"term:{term_index}"' in panel.text.toHtml())


def test_term_link_selects_term(workspace, show_panel, add_run):
    panel = show_panel(create_equations_panel)
    add_run()
    panel.text.anchorClicked.emit(QUrl("term:11"))
    assert workspace.model_selection.selected_term == 11


def test_copy_latex_omits_disabled_terms(workspace, actions, show_panel, add_run, wait_until_idle):
    panel = show_panel(create_equations_panel)
    model = add_run().model
    disabled_terms = {model.equations()[-1].terms[0].term_index}
    workspace.model_selection.set_disabled_terms(disabled_terms)
    actions["copy_latex"].trigger()
    wait_until_idle()
    model_latex = QApplication.clipboard().text()
    assert (
        model_latex
        == format_model_latex(model.remove_terms(disabled_terms))
        != format_model_latex(model)
    )
    panel.copy_section_button.click()
    assert QApplication.clipboard().text().count(r"\paragraph") == 1
