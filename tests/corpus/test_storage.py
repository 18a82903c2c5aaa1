import sqlite3
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from corpus.errors import InputError, InvalidProgramError
from corpus.program import codec
from corpus.program.eager import evaluate
from fuzz.findings.finding import Finding
from fuzz.findings.store import DATABASE, Store
from fuzz.generator.stream import Stream
from fuzz.oracle.verdict import WRONG_VALUES

FINDING = Finding("ab12", "tvm", "tvm", "key", WRONG_VALUES, "crash", "'); DROP TABLE findings; --")


def test_a_stored_program_comes_back_whole():
    for index in range(60):
        program = Stream().program(3, index)
        again = codec.loads(codec.dumps(program))
        assert repr(again) == repr(program)
        assert repr(codec.describe(again)) == repr(codec.describe(program))


def test_a_damaged_or_newer_program_is_refused():
    data = codec.dumps(Stream().program(3, 0))
    with pytest.raises(InputError, match="damaged"):
        codec.loads(data[:-3])
    with pytest.raises(InputError, match="upgrade opsift"):
        codec.loads(data.replace(b'version\\": 1', b'version\\": 9'))


def test_a_division_that_would_kill_the_process_is_invalid(program_of):
    program = program_of(lambda x: x // -1, torch.tensor([5]))
    smallest = replace(program.inputs[0], values=(torch.tensor([-(2**63)]),))
    with pytest.raises(InvalidProgramError, match="divided by -1"):
        evaluate(replace(program, inputs=(smallest,)))


def test_a_finding_is_kept_as_it_was_given(tmp_path):
    Store(tmp_path, create=True).save(FINDING)
    assert Store(tmp_path).find("AB") == FINDING


def test_a_newer_store_is_refused_untouched(tmp_path):
    database = sqlite3.connect(tmp_path / DATABASE)
    database.execute("PRAGMA user_version = 99")
    database.close()
    before = (tmp_path / DATABASE).read_bytes()
    with pytest.raises(InputError, match="newer opsift"):
        Store(tmp_path, create=True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_full_disk_is_one_message_and_loses_nothing(tmp_path):
    store = Store(tmp_path, create=True)
    store.save(FINDING)
    store._run("PRAGMA max_page_count = 1")
    with pytest.raises(InputError, match="full"), store.transaction():
        store.set_state("large", "x" * 100_000)
    assert Store(tmp_path).findings() == [FINDING]


def test_a_campaign_stored_in_format_1_opens(tmp_path):
    formats = Path(__file__).parent / "formats"
    database = sqlite3.connect(tmp_path / DATABASE)
    database.executescript((formats / "campaign_1.sql").read_text())
    database.close()
    (finding,) = Store(tmp_path).findings()
    assert (finding.target, finding.verdict, finding.confirmed) == ("tvm", "mismatch", True)
    program = codec.loads((formats / "program_1.safetensors").read_bytes())
    assert evaluate(program).outputs[0].tolist() == [2.0]


def test_a_write_that_would_grow_its_destination_is_invalid(program_of):
    program = program_of(
        lambda x, a, b: x.addbmm_(a, b), torch.ones(2, 1), torch.ones(1, 2, 1), torch.ones(1, 1, 1)
    )
    small = replace(program.inputs[0], values=(torch.ones(1, 1),))
    with pytest.raises(InvalidProgramError, match="cannot broadcast"):
        evaluate(replace(program, inputs=(small, *program.inputs[1:])))


def test_a_norm_that_would_read_past_its_statistics_is_invalid(program_of):
    def norm(x, mean):
        return torch.native_batch_norm(x, None, None, mean, mean, False, 0.1, 1.0)[0]

    program = program_of(norm, torch.ones(1, 3), torch.ones(3))
    short = replace(program.inputs[1], values=(torch.ones(2),))
    with pytest.raises(InvalidProgramError, match="each channel"):
        evaluate(replace(program, inputs=(program.inputs[0], short)))


def test_singular_values_of_an_infinity_are_invalid_and_other_norms_are_not(program_of):
    def with_an_infinity(order):
        program = program_of(lambda x: torch.linalg.norm(x, order), torch.ones(2, 2))
        infinite = replace(program.inputs[0], values=(torch.full((2, 2), torch.inf),))
        return evaluate(replace(program, inputs=(infinite,))).outputs[0]

    assert with_an_infinity(1).isinf()
    with pytest.raises(InvalidProgramError, match="LAPACK"):
        with_an_infinity("nuc")


def test_the_database_opens_as_python_3_15_asks(tmp_path, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda database, **named: connect(database, **named))
    Store(tmp_path, create=True).close()
