import re
import shutil

import numpy as np
import pytest

import pacbound
from pacbound.readers.generated import generated_graph

MARKUP = ["<script>document.title='ran'</script>", "<img src=x onerror=\"document.title='ran'\">"]


@pytest.fixture
def report(write, here):
    relations = dict(zip(("rule0", "rule1"), MARKUP, strict=True))
    facts = generated_graph(30, 2, 300, kinds=3).names()
    data = write(
        "".join(f"<b>{h}</b>\t{relations[r]}\t<b>{t}</b>\n" for h, r, t in facts), "<i>facts.tsv"
    )
    result = pacbound.certify(data, {"width": 4}, epochs=3)
    result.report("report.html")
    return result, here / "report.html"


def test_markup_in_names_is_escaped(report):
    page = report[1].read_text("utf-8")
    assert "&lt;script&gt;" in page and "&lt;i&gt;facts" in page
    assert not any(tag in page for tag in ("<script", "<img", "<b>", "<i>", "http:", "https:"))


@pytest.mark.extra
@pytest.mark.parametrize("width", [1100, 400])
def test_in_a_browser(report, width):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    (result, path), requests = report, []
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": width, "height": 800}
        )
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert page.title() != "ran" and requests == [path.as_uri()]
        assert result.statement.startswith(page.inner_text("#statement"))
        assert all(name in page.inner_text("body") for name in MARKUP)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        bars = page.locator("table", has_text="as printed").locator(".bar").all()
        ladder = [bar.bounding_box()["width"] for bar in bars]
        gaps = [bound.log10_gap for bound in result.bounds.values()]
        assert len(ladder) == 4 and np.take(ladder, np.argsort(gaps)).tolist() == sorted(ladder)


def test_control_characters_in_names_are_spelt_out(here):
    pool = [(f"a{i}\x1b[2J", "is\u202enot", "b") for i in range(40)]
    pacbound.audit(pool, labels=[False] * 20 + [None] * 20, all_accepted=True).report("report.html")
    page = (here / "report.html").read_text("utf-8")
    assert "\x1b" not in page and "\u202e" not in page and r"is\u202enot" in page


def test_a_page_on_a_graph_is_titled_so_and_lists_every_relation(here):
    pool = [(f"a{i}", f"relation {j}.", "b") for j in range(520) for i in range(120)]
    labels = [i % 10 > 0 if i % 120 < 60 else None for i in range(len(pool))]
    result = pacbound.audit(pool, labels=labels, all_accepted=True, assume_uniform=True)
    result.report("report.html")
    page = (here / "report.html").read_text("utf-8")
    assert re.search("<h1>[^<]*false", page) and "Model:" not in page
    assert [j for j in range(520) if f"relation {j}." not in page] == []
