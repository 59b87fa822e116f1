from lcpde.progress import ProgressEvent
from lcpde.sweeps.search import SweepProgress
from lcpde_gui.widgets.controls import ProgressBar


def test_show_progress_message_percentage_and_busy(qapp):
    bar = ProgressBar("Progress", is_thin=False)
    bar.show_progress(SweepProgress(1, 4, fraction=0.25))
    assert (bar.value() / bar.maximum(), bar.text()) == (0.25, "1 of 4 points")
    bar.show_progress(ProgressEvent(fraction=0.5))
    assert bar.text() == "50%"
    bar.show_progress(None)
    assert bar.maximum() == 0
