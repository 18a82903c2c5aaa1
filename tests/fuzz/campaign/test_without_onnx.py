from fuzz import targets


def test_no_batch_goes_through_onnx_where_it_is_not_installed(cli):
    (cli.folder / "sitecustomize.py").write_text("import sys\nsys.modules['onnx'] = None\n")
    seed = next(n for n in range(1000) if targets.parse("tvm").varied(n, 0).through_onnx)
    flags = ("--ops", "neg", "--dtypes", "float32", "--features", "options", "--max-ops", 1)
    ran = cli(
        *("run", "-t", "tvm", "--cases", 2, "--seed", seed, "--no-feedback", "-j", 1, "--json"),
        *flags,
        PYTHONPATH=cli.folder,
    )
    assert (ran.status, ran.json["verdicts"]["ok"]) == (0, 2)
