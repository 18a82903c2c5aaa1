"""The page's script in a real browser. It needs selenium, chromium and chromedriver."""

import os
import shutil

import pytest

from fuzz.reports.page import write_page

webdriver = pytest.importorskip("selenium.webdriver")
BROWSER, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
pytestmark = pytest.mark.skipif(not (BROWSER and DRIVER), reason="needs chromium and its driver")
OFFLINE = "background-networking component-update sync quic gpu"
CLIPPED = """return [...document.querySelectorAll('.verdicts b, .badge, th, label, option')]
    .filter((each) => each.clientWidth && each.scrollWidth > each.clientWidth + 1)
    .map((each) => each.textContent)"""


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = BROWSER
    flags = ["headless", "no-first-run", *(f"disable-{each}" for each in OFFLINE.split())]
    for flag in (
        *flags,
        "host-resolver-rules=MAP * ~NOTFOUND",
        *["no-sandbox"] * (not os.geteuid()),
    ):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as made:
        yield made


@pytest.fixture
def page(browser, store, add, hostile):
    cat = {"blame": {"file": "importer.py", "function": "convert_cat"}}
    add("nan", details={"nonfinite": True, **cat}, hits=9)
    add("export", message=hostile, details={"project": "pytorch"})
    add("silent", details=cat)
    counts = {"onnxruntime": {"ok": 9}, "/srv/a_compiler_with_a_long_name.py:build": {"ok": 9}}
    store.set_state("totals", {"seconds": 9, "verdicts": counts})
    write_page(store, store.folder / "index.html")
    browser.get((store.folder / "index.html").as_uri())
    yield browser
    assert browser.get_log("browser") == []


def rows(page):
    """The first word of each finding's title, and the whole of each heading."""
    found = page.find_elements("css selector", "#findings > tbody")
    titles = [
        each.get_attribute("data-title") or each.text for each in found if each.is_displayed()
    ]
    return [each if each.endswith(")") and "`" not in each else each.split()[0] for each in titles]


def test_findings_stand_by_priority_until_a_column_is_clicked(page):
    assert rows(page) == ["silent", "export", "nan"]
    page.find_element("css selector", "th.title button").click()
    assert rows(page) == ["export", "nan", "silent"]


def test_the_filter_by_project_survives_a_reload(page):
    page.find_element("id", "project").send_keys("pytorch")
    page.refresh()
    assert rows(page) == ["export"]


def test_findings_are_grouped_by_blame(page):
    page.find_element("id", "group").click()
    blamed, rest = ["convert_cat in importer.py (2)", "silent", "nan"], ["No function named (1)"]
    assert rows(page) == [*blamed, *rest, "export"]
    page.find_element("id", "search").send_keys("silent")
    assert rows(page) == ["convert_cat in importer.py (1)", "silent"]


def test_a_click_opens_the_blame(page):
    page.find_element("css selector", ".summary").click()
    assert "convert_cat" in page.find_element("css selector", ".open .diagnosis").text


@pytest.mark.parametrize("width", [500, 1400])
def test_no_label_is_clipped(page, width):
    page.set_window_size(width, 900)
    assert page.execute_script(CLIPPED) == []
