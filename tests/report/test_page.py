"""The page, as text and in a browser."""

import html
import re
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

import natstats
from natstats.harness import Alternatives
from natstats.report import cell, page
from natstats.report.results import report_of
from tests.made_up import as_recorded

#: Windows allows neither angle brackets nor bars in the name of a file.
AWKWARD = "&lt;b$x$.png" if sys.platform == "win32" else "<b>$x$|.png"


def words(source):
    body = source.partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", body)).split())


def figures(source):
    return re.findall(r'<figure id="figure-(\w+)"', source)


@pytest.fixture(scope="module")
def render():
    return lambda result: page.as_page(report_of(result), 7)


@pytest.fixture(scope="module")
def judged(pytestconfig):
    """Every row of the two papers, one of them with awkward text and a wide table."""
    result = as_recorded(pytestconfig.rootpath)
    wide = Alternatives(["protocol", *["a wide column"] * 12], {AWKWARD: range(12)}, "It survives.")
    first = result.rows[0]
    changed = replace(first.measurement, note="a\udcff\x1b.png", alternatives=wide)
    return replace(
        result, measured=result.measured | {first.name: replace(first, measurement=changed)}
    )


@pytest.fixture(scope="module")
def pages(render, judged, scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    (folder / AWKWARD).write_text("not a picture")
    np.save(folder / "scene.npy", scenes[0])
    with pytest.warns(UserWarning, match="x"):
        single = natstats.summarize([folder], kind="range")
    models = {AWKWARD: GaussianMixture(random_state=0)}
    results = {
        "analyze": single,
        "compare": natstats.compare(scenes[:4], scenes[4:8]),
        "likelihood": natstats.likelihood_table(scenes, models=models, patch_size=3, patches=500),
    }
    with pytest.MonkeyPatch.context() as patch:  # the papers' own figures need their data
        patch.setattr("natstats.report.validation.plots_of", lambda rows, run: {})
        of_claims = render(judged)
    return {"validate": of_claims} | {
        command: render(result) for command, result in results.items()
    }


def test_it_opens_with_the_headlines_and_sums_no_kinds(pages, judged):
    opening = words(pages["validate"].partition('<section id="counts"')[0])
    for row in judged.rows:
        line = row.claim.statement, row.claim.published, cell(row.measurement.overall)
        assert all(part in opening for part in line) == row.headline, row.name
    assert not re.search(r"\d+ of \d+ (claims |rows )?reproduced", words(pages["validate"]))
    assert "Stand-in data" not in opening
    assert "only if the paper rounded its 26 degrees down" in opening
    assert "reproduced with a caveat" in opening


def test_it_ends_with_credits_hashes_versions_and_seed(pages):
    footer = words(pages["validate"]).rpartition("Data, versions and seed")[2]
    for part in ("Sinkkonen", "Zoran", "2df1b9389cce5462", f"numpy {np.__version__}", "Seed 0."):
        assert part in footer


@pytest.mark.parametrize("command", ["validate", "analyze", "likelihood"])
def test_an_awkward_name_stays_text(pages, command):
    assert AWKWARD in words(pages[command])
    assert AWKWARD not in pages[command]


def test_what_is_no_text_is_spelled_out(pages):
    assert r"a\udcff\x1b.png" in pages["validate"]


def test_one_image_gets_its_figures(pages):
    assert "from 1 image " in words(pages["analyze"])
    assert {"statistics", "edge_peaks", "binary_volume"} <= set(figures(pages["analyze"]))


@pytest.mark.filterwarnings("ignore:array 0")
def test_too_few_patches_still_give_a_page(render, scenes):
    tiny = natstats.summarize([scenes[0][:20, :20]])
    source = render(natstats.compare(tiny, tiny))
    assert "too few patches" in words(source)
    assert figures(source) == ["statistics", "differences", "class_differences"]
    assert figures(render(tiny)) == ["statistics"]


@pytest.mark.parametrize(
    ("keyword", "expected"),
    [
        ("lpm.e8.kissing", []),
        ("lpm.edge.metric", ["degenerate_region", "edge_patches", "edge_metric"]),
        ("lpm.binary.classes", ["binary_classes"]),
    ],
)
def test_a_subset_has_only_its_own_figures(render, keyword, expected):
    source = render(natstats.validate(keyword=keyword, offline=True))
    assert figures(source) == ["scorecard", "overview", *expected]
    assert f'<article id="{keyword}"' in source


def test_stand_ins_are_marked_wherever_they_appear(render):
    source = render(natstats.validate(keyword="optical.haar:", offline=True))
    assert 'class="notice stand-in"' in source
    assert figures(source) == ["scorecard", "overview", "haar"]
    assert all("stand-in" in tag for tag in re.findall(r"<(?:figure|article) [^>]*>", source))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@pytest.mark.needs("chromium")
@pytest.mark.parametrize("command", ["validate", "analyze", "compare", "likelihood"])
def test_it_loads_with_no_errors_no_requests_and_no_sideways_scroll(
    browser, pages, command, tmp_path
):
    path, events = tmp_path / "report.html", []
    path.write_text(pages[command], encoding="utf-8")
    with browser.new_context(offline=True) as context:
        tab = context.new_page()
        tab.on("request", lambda request: events.append(request.url))
        tab.on("console", lambda message: events.append(message.text))
        tab.on("pageerror", lambda error: events.append(str(error)))
        tab.goto(path.as_uri())
        for width in (1280, 360):
            tab.set_viewport_size({"width": width, "height": 800})
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert min(tab.evaluate("[...document.images].map(image => image.naturalWidth)")) > 500
        links = tab.evaluate("[...document.links].map(link => link.getAttribute('href'))")
        ids = tab.evaluate("[...document.querySelectorAll('[id]')].map(node => '#' + node.id)")
    assert set(links) <= set(ids)
    assert [event for event in events if not event.startswith("data:")] == [path.as_uri()]


@pytest.mark.needs("chromium")
def test_without_scripts_the_first_screen_answers_and_rows_filter(browser, pages, judged, tmp_path):
    (path := tmp_path / "report.html").write_text(pages["validate"], encoding="utf-8")
    viewport = {"width": 1280, "height": 800}
    with browser.new_context(offline=True, java_script_enabled=False, viewport=viewport) as context:
        tab = context.new_page()
        tab.goto(path.as_uri())
        box = tab.locator("#scorecard table").bounding_box()
        assert box["y"] + box["height"] <= 800
        verdicts = list(judged.verdicts.values())
        assert tab.locator("article:visible").count() == len(verdicts)
        assert tab.locator("article dl:visible").count() == 0
        tab.check("#show-differs")
        assert tab.locator("article:visible").count() == verdicts.count("differs")
        tab.click("#scorecard a[href='#lpm.binary.volume']")
        tab.click("article:target summary")
        assert "Tolerance" in tab.locator("article:target").inner_text()
