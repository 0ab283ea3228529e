"""The page, as text and in a browser."""

import html
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

import natstats
from natstats.harness.claim import Measurement, Verdict
from natstats.harness.runner import Row, Validation
from natstats.papers import published as reference
from natstats.report import page, tables
from natstats.report.document import document
from natstats.stats.estimate import Estimate

AWKWARD = "<b>$x$|.png"


def words(source):
    body = source.partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", body)).split())


def figures(source):
    return re.findall(r'<figure id="figure-(\w+)"', source)


@pytest.fixture(scope="module")
def render(tmp_path_factory):
    def render(result):
        path = tmp_path_factory.mktemp("page") / "report.html"
        page.write_page(result, document(result, 7), path)
        return path.read_text(encoding="utf-8")

    return render


@pytest.fixture(scope="module")
def judged():
    """One row of each verdict, with made-up values."""

    def row(claim_id, dataset, value, verdict, expected, note=""):
        measurement = Measurement(Estimate.exact(value).widen(0.25), note=note)
        return Row(reference.claim(claim_id), dataset, measurement, verdict, expected)

    wide = "A remark.\n" + "a wide table " * 20
    rows = [
        row("lpm.optical.kl", "van-hateren", 1.5, Verdict.INCONCLUSIVE, Verdict.INCONCLUSIVE),
        row("lpm.binary.volume", "", 33, Verdict.ERRATUM, Verdict.ERRATUM),
        row("zw.loglik.ica", "helsinki", -157, Verdict.REPRODUCED, Verdict.DIFFERS),
        row("zw.loglik.tree", "helsinki", -99, Verdict.DIFFERS, Verdict.DIFFERS, wide),
    ]
    return Validation(rows, 7, False, {"helsinki": {AWKWARD: "f" * 64}, "van-hateren": None})


@pytest.fixture(scope="module")
def pages(render, judged, scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    (folder / AWKWARD).write_text("not a picture")
    np.save(folder / "scene.npy", scenes[0])
    with pytest.warns(UserWarning, match="x"):
        single = natstats.summarize([folder], kind="range")
    models = {AWKWARD: GaussianMixture(random_state=0)}
    results = {
        "validate": judged,
        "analyze": single,
        "compare": natstats.compare(scenes[:4], scenes[4:8]),
        "likelihood": natstats.likelihood_table(scenes, models=models, patch_size=3, patches=500),
    }
    return {command: render(result) for command, result in results.items()}


def test_it_opens_with_the_answer_and_explains_what_did_not_hold(pages, judged):
    opening = words(pages["validate"].partition('<section id="overview">')[0])
    assert opening.startswith("natstats validate 1 of 4 claims reproduced")
    for claim in document(judged)["claims"][1::2]:
        value = tables.measured(claim["measured"], claim["interval"])
        for part in (claim["statement"], claim["where"], claim["printed"], value):
            assert part in opening
        assert claim["note"].partition("\n")[0] in opening
    assert "lpm.optical.kl:van-hateren: 1.50 [1.25, 1.75] bits against 1.62" in opening
    assert "zw.loglik.ica:helsinki did not get the verdict" in opening
    assert "Stand-in data" not in opening


def test_it_ends_with_credits_hashes_versions_and_seed(pages):
    footer = words(pages["validate"]).rpartition("Data, versions and seed")[2]
    for part in ("Sinkkonen", "f" * 64, "your own copy", f"numpy {np.__version__}", "Seed 7."):
        assert part in footer


@pytest.mark.parametrize("command", ["validate", "analyze", "likelihood"])
def test_an_awkward_name_stays_text(pages, command):
    assert AWKWARD in words(pages[command])
    assert AWKWARD not in pages[command]


def test_a_name_that_is_no_text_is_spelled_out(render, judged):
    result = replace(judged, _data={"helsinki": {"a\udcff\x1b.png": "0"}})
    assert r"a\udcff\x1b.png" in render(result)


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
        ("lpm.edge.degenerate", ["degenerate_region", "edge_patches"]),
        ("lpm.edge.metric", ["edge_metric"]),
        ("lpm.binary.classes", ["binary_classes"]),
    ],
)
def test_a_subset_has_only_its_own_figures(render, keyword, expected):
    source = render(natstats.validate(keyword=keyword, offline=True))
    assert figures(source) == ["overview", *expected]
    assert f'<article id="{keyword}"' in source


def test_stand_ins_are_marked_wherever_they_appear(render):
    source = render(natstats.validate(keyword="haar.range", offline=True))
    assert "0 of 1 claims reproduced" in words(source)
    assert 'class="notice stand-in"' in source
    assert figures(source) == ["overview", "haar"]
    assert all("stand-in" in tag for tag in re.findall(r"<(?:figure|article) [^>]*>", source))


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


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
