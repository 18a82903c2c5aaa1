"""The page in headless Chromium, as a team uses it."""

import json
import os
import shutil
import time

import pytest
from selenium import webdriver
from selenium.webdriver.support.ui import Select, WebDriverWait

from fuzz.findings.store import PROGRAM, Cell
from fuzz.oracle.verdict import Outcome
from fuzz.reports.page import HEARD, SILENCE_SECONDS, refresh_page
from fuzz.targets.triton.repro import with_stand_in
from fuzz.tasks.requests import Checked

OFFLINE = "background-networking component-update sync quic gpu"
CLIPPED = """return [...document.querySelectorAll('.verdicts b, .badge, .title, thead th, label')]
    .filter((each) => each.clientWidth && each.scrollWidth > each.clientWidth + 1)
    .map((each) => each.textContent)"""
OUTSIDE = """return [...document.querySelectorAll('.summary td, .files *, .diagnosis, .card')]
    .filter((each) => each.getBoundingClientRect().right > arguments[0])
    .map((each) => each.className)"""
LATER = "const now = Date.now; Date.now = () => now() + 1000 * arguments[0]"


@pytest.fixture(scope="module")
def browser():
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert binary and driver, "these tests need chromium and chromedriver on the PATH"
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    flags = ["headless", "no-first-run", *(f"disable-{each}" for each in OFFLINE.split())]
    flags += ["host-resolver-rules=MAP * ~NOTFOUND", *([] if os.geteuid() else ["no-sandbox"])]
    for flag in (*flags, "window-size=1400,900"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as made:
        made.command_executor.client_config.timeout = 30
        yield made


@pytest.fixture
def visit(browser, store):
    def visit(view="", writes=True):
        if writes:
            refresh_page(store)
        browser.get("about:blank")
        browser.get((store.folder / "index.html").as_uri() + view)
        return browser

    yield visit
    assert browser.get_log("browser") == []


@pytest.fixture
def page(visit, store, add, hostile):
    cat = {"blame": {"file": "importer.py", "function": "convert_cat"}}
    add("nan", details={"nonfinite": True, **cat}, hits=9)
    add("export", message=hostile, details={"project": "pytorch"})
    add("silent", details=cat)
    counts = {"onnxruntime": {"ok": 9}, "/srv/a_compiler_with_a_long_name.py:build": {"ok": 9}}
    store.set_state("totals", {"seconds": 9, "verdicts": counts})
    return visit()


def one(page, selector):
    return page.find_element("css selector", selector)


def texts(page, selector):
    return [e.text for e in page.find_elements("css selector", selector) if e.is_displayed()]


def until(page, condition):
    return WebDriverWait(page, 20, 0.05).until(lambda _: condition())


def top_of(page, finding):
    row = one(page, f'[data-id="{finding.id}"]')
    return round(page.execute_script("return arguments[0].getBoundingClientRect().top", row))


def wait_for_a_reload(page):
    page.execute_script(f"window.old = true; {LATER}", 45)
    until(
        page, lambda: page.execute_script("return !window.old && document.readyState == 'complete'")
    )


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


def test_a_mark_shows_at_once_and_a_fixed_finding_goes_last(page, store, command):
    silent = next(each for each in store.findings() if each.key == "silent")
    command("mark", silent.id, "fixed")
    page.refresh()
    assert rows(page) == ["export", "nan", "silent"]
    assert texts(page, "td.status") == ["new", "new", "fixed"]


def test_replay_list_and_the_page_agree_on_what_is_fixed(visit, add, command, monkeypatch):
    add(reduced=False, confirmed=False)
    assert texts(visit(), "td.status") == ["unreduced"]
    monkeypatch.setattr("fuzz.cli.replay.Worker.ask", lambda *_: Checked(Outcome("ok")))
    assert "now fixed" in command("replay")[1] and "  fixed  " in command("list")[1]
    assert texts(visit(writes=False), "td.status") == ["fixed"]


def test_a_killed_campaign_stops_saying_that_it_runs(visit, store):
    store.set_state(HEARD, int(time.time()))
    page = visit()
    assert texts(page, "#state b") == ["running"]
    page.execute_script(f"{LATER}; setInterval(() => dispatchEvent(new Event('wheel')), 9)", 200)
    until(page, lambda: texts(page, "#state b") == ["stopped: last heard of"])
    store.set_state(HEARD, int(time.time()) - SILENCE_SECONDS)
    assert texts(visit(), "#state b") == ["stopped: last heard of"]
    store.set_state(HEARD, None)
    assert texts(visit(), "#state b") == []


def test_a_live_page_updates_and_keeps_the_readers_place(visit, store, add, command):
    store.set_state(HEARD, int(time.time()))
    read = [add(f"op{n}", hits=99 - n, script="x = 1\n" * 200) for n in range(60)][30]
    page = visit(f"#open={read.id}")
    page.execute_script("scrollBy(0, 40); document.querySelector('.open pre').scrollTop = 300")
    before = top_of(page, read)
    add("urgent", hits=1000)
    command("report", "--no-compare")  # which must leave the page live
    wait_for_a_reload(page)
    assert one(page, "#count").text == "61 of 61" and abs(top_of(page, read) - before) <= 1
    assert one(page, ".open pre").get_property("scrollTop") == 300


def test_a_live_page_updates_while_the_search_has_the_focus(visit, store, add):
    store.set_state(HEARD, int(time.time()))
    add("conv1d"), add("relu")
    one(page := visit(), "#search").send_keys("conv")
    add("conv2d")
    refresh_page(store)
    wait_for_a_reload(page)
    assert sorted(rows(page)) == ["conv1d", "conv2d"]
    page.switch_to.active_element.send_keys("2")
    assert rows(page) == ["conv2d"]


def test_back_restores_each_view(page):
    one(page, "#search").send_keys("silent")
    one(page, "#group").click()
    page.back()
    assert rows(page) == ["silent"] and not one(page, "#group").is_selected()
    page.back()
    assert len(rows(page)) == 3 and one(page, "#search").get_property("value") == ""
    page.forward()
    assert rows(page) == ["silent"]


def test_a_pasted_address_opens_its_finding_and_scrolls_to_it(visit, add):
    found = [add(f"op{n}", hits=99 - n) for n in range(80)]
    hidden = add("ignored", status="ignored")
    page = visit(f"#open={found[40].id}")
    assert top_of(page, found[40]) == 0
    page.get(page.current_url.replace(found[40].id, hidden.id))  # the page is not loaded again
    until(page, lambda: texts(page, ".open td.status") == ["ignored"])
    assert 0 <= top_of(page, hidden) < 800
    page.back()
    until(page, lambda: top_of(page, found[40]) == 0)


@pytest.mark.parametrize("word", ["exp", "log", "copy", "expected"])
def test_a_search_finds_no_label_of_the_page(visit, add, word):
    checks = 'if __name__ == "__main__":\n    expected = copy.deepcopy(model)\n'
    add("add", script=f"import copy\nclass Model:\n    pass\n{checks}")
    add("cat", message="bad regexp in a catalog")
    add(word)
    one(page := visit(), "#search").send_keys(word)
    assert rows(page) == [word]


def downloaded(page, label, folder):
    allow = {"behavior": "allow", "downloadPath": str(folder)}
    page.execute_cdp_cmd("Browser.setDownloadBehavior", allow)
    page.find_element("link text", label).click()
    file = folder / label.rpartition("/")[2]
    until(page, lambda: file.exists() and file.stat().st_size)
    return file.read_bytes()


def copied(page):
    one(page, ".copy").click()
    page.execute_cdp_cmd("Browser.grantPermissions", {"permissions": ["clipboardReadWrite"]})
    return page.execute_script("return navigator.clipboard.readText()")


def test_each_file_of_a_finding_can_be_downloaded(visit, store, add, command, tmp_path):
    more = {"number": 2, "spec": "tvm", "title": "sub", "trigger": [], "cause": {}}
    finding = add(details={"more_repros": [{**more, "outcome": {"verdict": "crash"}}]})
    files = {"repro.data": bytes(range(256)), "2/repro.py": "y = 'é'\n", "2/repro.data": b"\0\1"}
    store.save(finding, files)
    command("report", "--no-compare", "--html", alone := tmp_path / "sent" / "page.html")
    (page := visit()).get(f"{alone.as_uri()}#open={finding.id}")
    for at, label in enumerate(["repro.py", "report.md", *files]):
        expected = store.file(finding, label).read_bytes()
        assert downloaded(page, label, tmp_path / str(at)) == expected


def test_the_copied_repro_is_the_file(visit, store, add, command, tmp_path):
    own = '\nimport sys\nsys.path.insert(0, "/srv/skunk")\nx = "<é>"  \n'
    for script in (with_stand_in('"""A title"""\nx = 1\n', {"blocks": "a", "order": "b"}), own):
        finding = add(script=script, target="/srv/skunk/npu.py:build")
        page = visit(f"#open={finding.id}")
        assert copied(page) == script
    assert downloaded(page, "repro.py", tmp_path / "got").decode() == own
    command("report", "--no-compare", "--html", alone := tmp_path / "page.html")
    page.get(f"{alone.as_uri()}#open={finding.id}")
    assert copied(page) == own.replace("/srv/skunk", ".") and texts(page, ".public")


def test_the_curve_of_findings_only_rises_and_ends_at_their_number(visit, store, add):
    add("a"), add("b")
    store.set_state("timeline", [[10, 1, 1], [20, 2, 4], [30, 3, 1], [40, 4, 3]])
    line = one(page := visit(), '[aria-label="Distinct findings"] .line')
    heights = page.execute_script(
        "const [it] = arguments, length = it.getTotalLength();"
        "return Array.from({length: 101}, (_, n) => it.getPointAtLength(n * length / 100).y)",
        line,
    )
    assert heights == sorted(heights, reverse=True) and heights[-1] == 0
    assert texts(page, '[aria-label="Distinct findings"] text')[2] == "2"


def test_the_map_agrees_with_fuzz_support_and_has_what_was_never_tried(visit, store, command):
    counts = {"add.Tensor": (3, 0, 0), "erf": (0, 0, 2), "once": (0, 0, 1), "mostly": (1, 0, 5)}
    store.save_cells(Cell("tvm", "1", op, "float32", *each) for op, each in counts.items())
    store.set_state("operators", ["add", "erf", "tanh"])
    lacks = json.loads(command("support", "--json")[1])["support"][0]["lacks"]
    choice = Select(one(page := visit(), "#square"))
    choice.select_by_value("lacking")
    assert texts(page, "#map tbody th") == list(lacks) == ["erf", "mostly"]
    choice.select_by_value("untried")
    assert texts(page, "#map tbody th") == ["tanh"]


def test_an_onnx_graph_has_the_names_of_its_repro(visit, store, add):
    import onnx
    import torch

    from corpus.onnx.read import read_model
    from corpus.onnx.script import print_model
    from corpus.program import codec

    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 17]>
        g (float[2] image) => (float[1] out) <float[1] gain = {2.0}>
        { a, b = Split (image) out = Mul (b, gain) }""")
    program = read_model(model).fed([[torch.ones(2)]])
    finding = add(script=(script := print_model(program).source))
    store.save(finding, {PROGRAM: codec.dumps(program)})
    shown = texts(visit(f"#open={finding.id}"), ".graph text")
    assert {"x0", "gain", "v0, v1 = Split", "v2 = Mul", "v1, gain"} <= set(shown)
    assert "v0, v1 = Split (x0)" in script and "v2 = Mul (v1, gain)" in script


def test_it_shows_the_cpu_the_coverage_and_the_sweep(visit, store):
    cpu = {"tvm": {"generate": 10, "check": 60, "triage": 30}}
    store.set_state("totals", {"seconds": 100, "verdicts": {}, "cpu": cpu})
    store.set_state("timeline", [[10, 5, 0], [50, 9, 0, 30, 0], [100, 20, 0, 70, 400]])
    swept = {"target": "tvm", "language": "onnx", "done": 1200, "of": 5000}
    store.set_state("swept", {"tvm onnx": swept})
    assert texts(page := visit(), "#cpu .legend span") == [
        "10% generate",
        "60% check",
        "30% triage",
    ]
    assert {"Pairs of an op and a dtype tried", "Lines of the compiler reached"} < {
        *texts(page, "h2")
    }
    assert "1,200 of 5,000" in one(page, "#sweeps").text


@pytest.mark.parametrize("width", [320, 390, 800])
def test_it_can_be_read_on_a_phone(page, width):
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    try:
        for row in page.find_elements("css selector", ".summary"):
            page.execute_script("arguments[0].click()", row)
        assert page.execute_script(CLIPPED) == page.execute_script(OUTSIDE, width) == []
        assert page.execute_script("return document.documentElement.scrollWidth") <= width
    finally:
        page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
