import base64
import io
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from lcpde._utils.cancellation import CancellationToken, Cancelled
from lcpde.methods import find_method
from lcpde.report import write_report
from support.runs import get_finished_run, make_noisy_pairs

pytestmark = pytest.mark.slow

HTML_MARKUP_NAME = '"><script>alert(1)</script> & co'


class ParsedPage(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.images, self.texts = set(), {}, []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            self.images[dict(attributes)["alt"]] = dict(attributes)["src"]

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    run, path = get_finished_run(), tmp_path_factory.mktemp("report") / "run.html"
    pairs = [replace(pair, name=HTML_MARKUP_NAME) for pair in run.pairs]
    write_report(path, run.model, name=HTML_MARKUP_NAME, history=run.history, pairs=pairs)
    return ParsedPage(path)


def test_write_report_includes_all_sections_and_score(page):
    sections = {"Scores", "Samples", "Settings", "Convergence", "Coefficients", "Equations"}
    assert sections <= set(page.texts)
    assert f"{get_finished_run().model.record['validation']['psnr']:.2f}" in page.texts


def test_write_report_is_self_contained_and_escapes_names(page):
    assert len(page.images) == 5
    assert all(source.startswith("data:") for source in page.images.values())
    assert not page.tags & {"script", "link", "a", "iframe"}
    assert page.texts.count(HTML_MARKUP_NAME) == 4


def test_write_report_sample_matches_model_result(page):
    data = base64.b64decode(page.images[f"Result of {HTML_MARKUP_NAME}"].partition(",")[2])
    run = get_finished_run()
    result = run.model.apply(run.pairs[-1].load()[0])
    assert np.corrcoef(np.ravel(Image.open(io.BytesIO(data))), result.ravel())[0, 1] > 0.9995


def test_write_report_without_run_omits_sections(tmp_path):
    write_report(tmp_path / "rof.html", find_method("rof").make_model({}, {}))
    texts = set(ParsedPage(tmp_path / "rof.html").texts)
    assert {"Settings", "Equations"} <= texts
    assert not {"Scores", "Convergence", "Coefficients"} & texts


def test_write_report_cancelled_writes_no_file(tmp_path):
    cancel = CancellationToken()
    cancel.cancel()
    with pytest.raises(Cancelled):
        write_report(
            tmp_path / "r.html", get_finished_run().model, pairs=make_noisy_pairs(), cancel=cancel
        )
    assert not list(tmp_path.iterdir())


def test_write_report_names_method_by_title(page):
    title = get_finished_run().method.title
    assert any(text.startswith(f"{title}. ") for text in page.texts)
