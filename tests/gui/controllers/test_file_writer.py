import pytest


@pytest.fixture
def status_messages(workspace):
    posted_messages = []
    workspace.messages.status_posted.connect(posted_messages.append)
    return posted_messages


def test_write_reports_success(workspace, status_messages, wait_until_idle, tmp_path):
    path, contents = tmp_path / "table.csv", []
    workspace.file_writer.write(
        path, lambda cancel: path.write_bytes(b"1"), lambda: contents.append(path.read_bytes())
    )
    wait_until_idle()
    assert status_messages == ["Writing table.csv…", f"Saved {path}"]
    assert contents == [b"1"]


def test_write_reports_failure(workspace, status_messages, errors, wait_until_idle, tmp_path):
    path, callbacks = tmp_path / "missing" / "table.csv", []
    workspace.file_writer.write(
        path, lambda cancel: path.write_bytes(b"1"), lambda: callbacks.append(path)
    )
    wait_until_idle()
    assert isinstance(errors.pop(), FileNotFoundError)
    assert status_messages[-1] == "" and not callbacks
