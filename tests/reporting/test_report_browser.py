"""The report's page in headless Chromium."""

import shutil

import pytest

import daskprep as dp
from tests.reporting.test_report import AWKWARD, awkward, orders, wide

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")

OVERFLOWS = "document.documentElement.scrollWidth > innerWidth"
BRIGHTNESS = """([selector, property]) => {
    const colour = getComputedStyle(document.querySelector(selector))[property];
    return colour.match(/\\d+/g).slice(0, 3).reduce((sum, part) => sum + part / 765, 0);
}"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 1200, "height": 800}, offline=True) as page:
        yield page


def visit(page, found, folder):
    found.to_html(folder / "report.html")
    page.goto((folder / "report.html").as_uri())


def test_the_page_shows_every_finding_in_light_dark_and_narrow(page, tmp_path):
    frame = orders()
    found = dp.report(frame, "tip")
    visit(page, found, tmp_path)
    assert page.locator(".columns tbody th bdi").all_inner_texts() == list(frame)
    assert page.locator(".columns svg[aria-label=histogram]").count() == 9
    assert page.locator(".near-zero th").all_inner_texts() == ["refund", "country"]
    assert page.inner_text(".equations") == "tax = 0.1*food + 0.4*wine"
    assert page.locator(".heat .high").count() == 2 * page.locator(".pairs tr").count() > 0
    assert page.locator(".recipe").all_text_contents() == [found.recipe_code, found.recipe_yaml]
    for scheme, sign in (("light", 1), ("dark", -1)):
        page.emulate_media(color_scheme=scheme)
        paper = page.evaluate(BRIGHTNESS, ["body", "backgroundColor"])
        assert sign * (paper - page.evaluate(BRIGHTNESS, [".columns tbody th", "color"])) > 0.7
    page.set_viewport_size({"width": 380, "height": 800})
    assert not page.evaluate(OVERFLOWS)


def test_five_hundred_columns_fit_a_few_screens_and_one_file(page, tmp_path):
    requests, messages = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    visit(page, dp.report(wide()), tmp_path)
    assert page.locator(".columns tbody tr").count() == 500
    assert page.evaluate("document.querySelector('figure img').naturalWidth") == 499
    assert page.evaluate("document.body.scrollHeight") < 4 * 800
    assert not page.evaluate(OVERFLOWS)
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert not messages
    assert (tmp_path / "report.html").stat().st_size < 2**20


def test_in_a_notebook_names_stay_text_and_the_rest_keeps_its_style(page):
    host = "<h1>a</h1><h2>a</h2><p>a</p><pre>a</pre><table><tr><th>a<td class=figure>a</table>"
    styles = """[...document.querySelectorAll('body, #host *')].map(element => {
        const style = getComputedStyle(element);
        return [...style].filter(name => !/size$|height|origin/.test(name) || name == 'font-size')
            .map(name => style.getPropertyValue(name));
    })"""
    page.set_content(f"<div id=host>{host}</div>")
    before = page.evaluate(styles)
    page.set_content(f"<div id=host>{host}</div>{dp.report(awkward())._repr_html_()}")
    assert page.evaluate(styles) == before
    assert page.locator("script").count() == 0
    names = page.locator(".columns tbody th bdi").all_inner_texts()
    assert [names[0], names[1], names[4]] == [AWKWARD[0], AWKWARD[1], AWKWARD[4]]
