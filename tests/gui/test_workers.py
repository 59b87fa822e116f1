import threading

from lcpde.errors import LcpdeError


def test_submit_delivers_all_progress_in_order_on_gui_thread(workspace, wait_until_idle):
    received, callback_threads = [], set()

    def work(cancel):
        yield from range(1000)
        return "end"

    def record_progress(items):
        received.extend(items)
        callback_threads.add(threading.current_thread())

    workspace.jobs.get_worker("test").submit(work, received.append, on_progress=record_progress)
    wait_until_idle()
    assert received == [*range(1000), "end"]
    assert callback_threads == {threading.main_thread()}


def test_submit_cancels_earlier_request_and_discards_its_result(workspace, wait_until_idle):
    worker, results, started_event = workspace.jobs.get_worker("test"), [], threading.Event()
    worker.submit(lambda cancel: started_event.set() or cancel.wait(), results.append)
    started_event.wait()
    worker.submit(lambda cancel: "new", results.append)
    worker.submit(lambda cancel: "queued", results.append, replace=False)
    wait_until_idle()
    assert results == ["new", "queued"]


def test_submit_without_on_error_reports_to_messages(workspace, wait_until_idle, errors):
    def work(cancel):
        raise LcpdeError("bad file")

    workspace.jobs.get_worker("test").submit(work)
    wait_until_idle()
    assert str(errors.pop()) == "bad file"


def test_close_cancels_and_joins_running_job(workspace):
    started_event, wait_results = threading.Event(), []
    workspace.jobs.get_worker("test").submit(
        lambda cancel: started_event.set() or wait_results.append(cancel.wait())
    )
    started_event.wait()
    workspace.close()
    assert wait_results == [True]


def test_worker_logs_traceback(workspace, wait_until_idle, errors, caplog):
    def raise_key_error(cancel):
        raise KeyError("defect")

    workspace.jobs.get_worker("test").submit(raise_key_error)
    wait_until_idle()
    assert isinstance(errors.pop(), KeyError)
    assert "worker 'test' failed: Traceback" in caplog.text
    assert "raise_key_error" in caplog.text
