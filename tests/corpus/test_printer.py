import ast
import gc
import linecache
import sys
from pathlib import Path

import pytest
import torch

from corpus.case import load_case
from corpus.printer import print_case, to_case
from corpus.program import Call, Input, Program, Ref, schema
from corpus.program.eager import evaluate

X, Y, I = Ref("p"), Ref("q"), Ref("r")  # noqa: E741
END = 2**63 - 1


def program_of(*calls, outputs=None):
    tensors = {
        "p": torch.arange(12.0).reshape(3, 4) / 7,
        "q": torch.ones(3, 4),
        "r": torch.tensor([2, 0]),
        "s": torch.tensor(1),
    }
    calls = tuple(
        each if isinstance(each, Call) else Call(f"c{at}", f"aten.{each[0]}", each[1:])
        for at, each in enumerate(calls)
    )
    used = {ref.name for call in calls for ref in call.refs()}
    inputs = tuple(Input(name, (value,)) for name, value in tensors.items() if name in used)
    return Program(inputs, calls, outputs or (Ref(calls[-1].name),))


def loaded(program, **options):
    return load_case(Path("printed.py"), print_case(program, **options).source)


SPELLINGS = [
    ("F.hardswish(x)", [("hardswish.default", X)]),
    ("x + y", [("add.Tensor", X, Y)]),
    ("2.5 - x", [("rsub.Scalar", X, 2.5)]),
    ("(-2) ** x", [("pow.Scalar", -2, X)]),
    ("x - (x - y)", [("sub.Tensor", X, Y), ("sub.Tensor", X, Ref("c0"))]),
    ("(x < y) == x", [("lt.Tensor", X, Y), ("eq.Tensor", Ref("c0"), X)]),
    ("x.sum(1, keepdim=True)", [("sum.dim_IntList", X, (1,), True)]),
    ("x.view(2, -1)", [("view.default", X, (2, -1))]),
    ("torch.cat([x, y], 1)", [("cat.default", (X, Y), 1)]),
    ("torch.special.ndtr(x)", [("special_ndtr.default", X)]),
    ("x.clamp(max=torch.inf)", [("clamp.default", X, None, float("inf"))]),
    ("x[:, i]", [("index.Tensor", X, (None, I))]),
    ("x[:, 1:]", [("slice.Tensor", X, 1, 1, END)]),
    ("x[:, 1:2147483647]", [("slice.Tensor", X, 1, 1, 2**31 - 1)]),
    ("x[-1]", [("select.int", X, 0, -1)]),
    (
        "x[1:] = y[:-1]",
        [
            ("slice.Tensor", Y, 0, 0, -1),
            ("slice.Tensor", X, 0, 1, END),
            ("copy_.default", Ref("c1"), Ref("c0")),
        ],
    ),
    # Python would drop, clip or rewrite each of these.
    ("torch.ops.aten.slice.Tensor(x, 1, 0, 2147483647)", [("slice.Tensor", X, 1, 0, 2**31 - 1)]),
    (f"torch.ops.aten.slice.Tensor(x, 1, {-END}, 2)", [("slice.Tensor", X, 1, -END, 2)]),
    ("torch.ops.aten.index.Tensor(x, [i])", [("index.Tensor", X, (Ref("s"),))]),
    ("torch.ops.aten.index.Tensor(x, [i, None])", [("index.Tensor", X, (I, None))]),
    ("torch.ops.aten.add.Scalar(x, 2)", [("add.Scalar", X, 2)]),
]


@pytest.mark.parametrize(("text", "calls"), SPELLINGS, ids=[t for t, _ in SPELLINGS])
def test_a_spelling_reads_well_and_exports_to_the_same_ops(text, calls):
    program = program_of(*calls, outputs=(X,) if " = " in text else None)
    assert text in print_case(program).source
    case = loaded(program)
    graph = torch.export.export(case.module, case.inputs()).graph
    exported = [str(node.target) for node in graph.nodes if node.op == "call_function"]
    assert exported == [call.op for call in program.calls]
    expected = evaluate(program).outputs[0]
    torch.testing.assert_close(case.module(*case.inputs()), expected, equal_nan=True)


def test_a_read_does_not_move_past_a_write():
    program = program_of(
        ("mul.Tensor", X, 2), ("add_.Tensor", X, 1), ("sub.Tensor", Ref("c0"), Ref("c1"))
    )
    case = loaded(program)
    assert torch.equal(case.module(*case.inputs()), evaluate(program).outputs[0])


def test_only_the_calls_under_autocast_are_in_its_block():
    program = program_of(
        Call("a", "aten.linear.default", (X, Y), autocast=torch.bfloat16),
        Call("b", "aten.linear.default", (X, Y)),
        outputs=(Ref("a"), Ref("b")),
    )
    case = loaded(program)
    assert [each.dtype for each in case.module(*case.inputs())] == [torch.bfloat16, torch.float32]


def test_a_dynamic_program_keeps_its_bindings_and_inlines_its_sizes():
    x = Input("p", tuple(torch.ones(n, 2) for n in (3, 5, 4)), dynamic=(0,))
    calls = (
        Call("n", "aten.sym_size.int", (X, 0)),
        Call("m", "operator.mul", (Ref("n"), 2)),
        Call("v", "aten.view.default", (X, (Ref("m"),))),
    )
    program = Program((x,), calls, (Ref("v"),))
    assert "return x.view(x.shape[0] * 2)" in print_case(program).source
    for case in (loaded(program), to_case(program)):
        assert case.dynamic_shapes == ({0: torch.export.Dim.DYNAMIC},)
        assert [len(case.module(*each)) for each in case.bindings] == [6, 10, 8]


@pytest.mark.parametrize(
    "doc", ['say "no"', '"""', "a\\b\\", '"""\nimport os #"', "\0\r\x1b é \udc80"]
)
def test_a_docstring_stays_text(doc):
    source = print_case(program_of(("relu.default", X)), doc=doc).source
    assert ast.get_docstring(ast.parse(source.encode()), clean=False) == doc


def test_names_and_strings_from_a_stored_program_stay_text():
    name, text = "a = 1\nimport os", "'), print(\"x"
    calls = (Call("torch", "aten.gelu.default", (Ref(name),), {"approximate": text}),)
    program = Program((Input(name, (torch.ones(1),)),), calls, (Ref("torch"),))
    tree = ast.parse(print_case(program).source)
    assert text in [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    assert {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} == {"torch", "F", "x"}


def weighted_program():
    weights = (
        Input("q", (torch.rand(2, 4),), role="parameter"),
        Input("r", (torch.tensor([1, 0]),), role="buffer"),
    )
    calls = (
        Call("a", "aten.linear.default", (X, Y)),
        Call("b", "aten.index.Tensor", (Ref("a"), (None, I))),
    )
    return Program((Input("p", (torch.rand(3, 4),)), *weights), calls, (Ref("b"),))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_the_live_module_suits_dynamo_and_the_tracer():
    program = weighted_program()
    case, (expected,) = to_case(program), evaluate(program).outputs
    assert list(dict(case.module.named_parameters())) == ["w"]
    with torch.no_grad():
        compiled = torch.compile(case.module, backend="eager", fullgraph=True)
        for function in (compiled, torch.jit.trace(case.module, case.inputs())):
            assert torch.equal(function(*case.inputs()), expected)


def test_live_modules_leave_nothing_behind():
    program = weighted_program()
    filename = to_case(program).module.forward.__code__.co_filename
    modules = len(sys.modules)
    kept = to_case(program)
    gc.collect()
    assert filename not in linecache.cache
    assert len(sys.modules) == modules
    assert "F.linear" in "".join(linecache.getlines(kept.module.forward.__code__.co_filename))


ARGUMENTS = {
    "Tensor": X,
    "List[Tensor]": (X, Y),
    "List[Optional[Tensor]]": (None, X),
    "List[int]": (1, 2),
    "int": 1,
    "float": 0.5,
    "number": 2,
    "bool": True,
    "str": "text",
    "ScalarType": torch.int8,
}


def test_any_aten_op_prints_as_valid_python():
    printed = 0
    for name in sorted(name for name in dir(torch.Tensor) if hasattr(torch.ops.aten, name)):
        for overload in getattr(getattr(torch.ops.aten, name), "overloads", list)():
            op = f"{name}.{overload}"
            required = [each for each in schema.parameters(f"aten.{op}") if each.required]
            if all(each.type in ARGUMENTS and not each.keyword_only for each in required):
                call = (op, *(ARGUMENTS[each.type] for each in required))
                ast.parse(print_case(program_of(call)).source)
                printed += 1
    assert printed > 700
