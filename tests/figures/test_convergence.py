import numpy as np

from lcpde.figures.convergence import Trace, build_convergence_charts, build_history_table
from lcpde.progress import Change, Progress
from support.runs import make_hybrid_history


def make_trace(history, changes=(), name="run"):
    return Trace(name, "#000000", "lcpde", history, changes)


def test_build_convergence_charts_bins_only_long_phases():
    history = make_hybrid_history(2048, 30)
    [[minibatch_chart, backtracking_chart]] = build_convergence_charts(
        [make_trace(history)], ["objective"], max_points=128
    )
    objectives = np.array([progress.objective for progress in history])
    np.testing.assert_allclose(
        minibatch_chart.series[0].y, objectives[:2048].reshape(128, 16).mean(axis=1)
    )
    np.testing.assert_array_equal(backtracking_chart.series[0].y, objectives[2048:])
    np.testing.assert_array_equal(backtracking_chart.series[0].x, np.arange(1, 31))


def test_trace_phases_incremental_read_equals_full_read():
    history, growing_trace = make_hybrid_history(100, 10), make_trace([])
    for length in (1, 50, 103, 110):
        growing_trace.history = history[:length]
        assert sum(map(len, growing_trace.phases.values())) == length
    np.testing.assert_equal(growing_trace.phases, make_trace(history).phases)


def test_build_convergence_charts_omits_missing_quantities():
    grid = build_convergence_charts([make_trace(make_hybrid_history(5, 5))])
    assert [row[0].y_title for row in grid] == ["Objective", "L", "Backtracks"]


def test_get_markers_positions_changes_and_merges_consecutive_ones():
    consecutive_changes = [Change(10 + step, "lambda", 0.1 * step) for step in range(1, 4)]
    trace = make_trace(
        make_hybrid_history(100, 10),
        [*consecutive_changes, Change(104, "l0", 5.0), Change(104, "eta", 3.0)],
    )
    assert [(marker.x, marker.text) for marker in trace.get_markers("mini-batch")] == [
        (13.5, "λ = 0.3")
    ]
    assert [(marker.x, marker.text) for marker in trace.get_markers("backtracking")] == [
        (4.5, "L₀ = 5, η = 3")
    ]


def test_build_convergence_charts_overlays_runs_in_shared_phase():
    traces = [
        make_trace(make_hybrid_history(50, 5), name="hybrid"),
        make_trace(make_hybrid_history(0, 8), name="ista"),
    ]
    [row] = build_convergence_charts(traces, ["objective"])
    assert [[line.name for line in chart.series] for chart in row] == [
        ["hybrid"],
        ["hybrid", "ista"],
    ]


def test_build_convergence_charts_omits_non_finite_values():
    history = [Progress("energy", value) for value in (1.0, np.inf, np.nan, 0.5)]
    [[chart]] = build_convergence_charts([make_trace(history)])
    assert chart.y_title == "Energy"
    assert chart.series[0].x.tolist() == [1, 4]


def test_build_history_table_lists_iterations_and_changes():
    header, *rows = build_history_table(
        [make_trace(make_hybrid_history(300, 3), [Change(301, "eta", 3.0)])]
    )
    assert len(rows) == 303
    assert [row[header.index("iteration")] for row in rows if row[-1] == "eta=3.0"] == [302]
