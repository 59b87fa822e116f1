from lcpde.project.contents import PairItem, Project
from support.runs import make_noisy_pairs


def add_pairs(workspace):
    workspace.images.add([PairItem(pair) for pair in make_noisy_pairs()])


def test_has_unsaved_work_requires_pairs_runs_or_path(workspace):
    workspace.model_selection.set_strength(0.5)
    assert workspace.document.is_modified and not workspace.document.has_unsaved_work
    add_pairs(workspace)
    assert workspace.document.has_unsaved_work


def test_mark_saved_with_stale_revision(workspace, tmp_path):
    document, path = workspace.document, tmp_path / "study.lcpdeproj"
    saved_revision = document.revision
    workspace.model_selection.set_strength(0.5)
    document.mark_saved(path, saved_revision)
    assert document.path == path and document.is_modified
    document.mark_saved(path, document.revision)
    assert not document.is_modified


def test_restore_snapshot_round_trip(workspace):
    add_pairs(workspace)
    workspace.run_config.set_value("seed", 7)
    workspace.model_selection.set_strength(0.5)
    snapshot = workspace.document.create_snapshot()
    workspace.document.restore(Project(), None)
    assert not workspace.images.pairs and not workspace.undo_stack.canUndo()
    workspace.document.restore(snapshot, None)
    assert [item.name for item in workspace.images.pairs] == [p.name for p in make_noisy_pairs()]
    assert (workspace.run_config.seed, workspace.model_selection.strength) == (7, 0.5)
    assert not workspace.document.is_modified


def test_restore_emits_about_to_reset_first(workspace):
    add_pairs(workspace)
    pair_counts = []
    workspace.document.about_to_reset.connect(
        lambda: pair_counts.append(len(workspace.images.pairs))
    )
    workspace.document.restore(Project(), None)
    assert pair_counts == [3]
