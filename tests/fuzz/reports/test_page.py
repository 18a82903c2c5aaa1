import base64
import hashlib
import re
from html.parser import HTMLParser
from itertools import combinations

from corpus.program.outline import Node, read_outline
from fuzz.findings.store import PROGRAM, Cell
from fuzz.reports import charts, graph
from fuzz.reports.coverage import coverage
from fuzz.reports.page import write_page


class Page(HTMLParser):
    def __init__(self, store):
        super().__init__()
        self.tags, self.text = [], ""
        write_page(store, store.folder / "page.html")
        self.source = (store.folder / "page.html").read_text()
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_page_shows_findings_and_progress_and_loads_nothing(store, add):
    finding, noise = add(hits=7), add("noise", confirmed=False)
    store.set_state("totals", {"seconds": 100, "verdicts": {"tvm": {"ok": 1200, "crash": 50}}})
    store.set_state("timeline", [[50, 500, 0], [100, 1250, 1]])
    store.save_cells([Cell("tvm", "1", "erfinv", "float32", 3, 1, 0)])
    page = Page(store)
    rows = {each["data-id"]: each for _, each in page.tags if "data-id" in each}
    assert rows[finding.id]["data-hits"] == "7" and "data-aside" in rows[noise.id]
    for part in ("1,250", "12.5", "50 crash", "erfinv", "the importer", "float32[1]", "add.Tensor"):
        assert part in page.text
    assert store.repro(finding).read_text() in page.text
    assert ("td", {"class": "failed", "title": "3 passed, 1 failed"}) in page.tags
    assert not re.search(r'\b(src=|href="(?!data:))|url\(|@import', page.source)


def test_the_policy_allows_the_pages_own_script(store):
    page = Page(store)
    script = re.search("<script>(.*)</script>", page.source, re.DOTALL)[1]
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assert f"script-src 'sha256-{digest}'" in page.source and "No findings yet" in page.text


def test_a_compilers_message_stays_text(store, add, hostile):
    def page(text):
        add(message=text, script=f"# {text}", reason=text, details={"where": text})
        return Page(store)

    tame, wild = page("fine"), page(f'"> {hostile}')
    kinds = [{(tag, *attributes) for tag, attributes in each.tags} for each in (tame, wild)]
    assert kinds[0] == kinds[1] and wild.source.count("<script") == 1
    assert "<img src=x onerror=alert(1)> </script>" in wild.text
    assert not re.search("[\x00-\x08\x0b-\x1f\u202e]", wild.source)


def test_a_damaged_program_costs_only_its_picture(store, add):
    store.file(add(), PROGRAM).write_bytes(b"\xff" * 20)
    assert "gives 1.0, expected 2.0" in Page(store).text


def test_the_outline_follows_the_stored_format(tmp_path):
    import torch

    from corpus.program import Call, Input, Program, Ref, codec

    x = Input("x", tuple(torch.ones(n, 3, dtype=torch.bfloat16) for n in (2, 4)), (0,))
    calls = (
        Call("m", "aten.max.dim", (Ref("x"), 1)),
        Call("y", "aten.sum.default", (Ref("m", 1),), {"dtype": torch.int8}),
    )
    (tmp_path / "p").write_bytes(codec.dumps(Program((x,), calls, (Ref("y"),))))
    assert read_outline(tmp_path / "p", ["image"]) == [
        Node("x", "input", "image", "bfloat16[2?, 3]"),
        Node("m", "call", "max.dim", "image, 1", ("x",)),
        Node("y", "call", "sum", "max[1], dtype=int8", ("m",)),
        Node("output 0", "output", "output 0", "", ("y",)),
    ]


def test_a_graphs_boxes_lie_apart_and_below_their_operands():
    uses = {"x": "", "w": "", "a": "x", "b": "x", "c": "abw", "d": "cx"}
    picture = graph.draw([Node(name, "call", name * 9, "", tuple(uses[name])) for name in uses])
    boxes = {box.node.name: box for box in picture.boxes}
    assert len(picture.edges) == 7
    assert all(boxes[source].y < boxes[name].y for name in uses for source in uses[name])
    assert all(b.width / 2 <= b.x <= picture.width - b.width / 2 for b in picture.boxes)
    for a, b in combinations(picture.boxes, 2):
        assert a.y != b.y or abs(a.x - b.x) > (a.width + b.width) / 2


def test_charts_plot_the_count_and_the_rate():
    timeline = [[50, 100, 1], [100, 300, 4]]
    assert charts.findings_chart(timeline, 4).path == "M0 104.0H170.0V78.0H340.0V0.0H340"
    rate = charts.throughput_chart(timeline)
    assert rate.path == "M0 52.0H170.0V0.0H340" and rate.levels[-1] == (0, "4")


def test_the_map_tells_failed_from_lacking_from_untried():
    cells = [
        Cell("tvm", "1", "add", "float32", passed=2),
        Cell("tvm", "1", "add", "int8", passed=2, failed=1),
        Cell("tvm", "1", "erf", "float32", lacking=2),
        Cell("llvm", "", "erf", "float32", passed=1, lacking=1),
    ]
    states = {op: [each.state for each in row] for op, row in coverage(cells).rows.items()}
    assert states == {"add": ["passed", "failed", "", ""], "erf": ["lacking"] * 2 + ["partly", ""]}
