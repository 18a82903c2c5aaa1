"""`fuzz gen`."""

from __future__ import annotations

import secrets
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from fuzz.cli import options as o
from fuzz.generator.onnx import is_onnx_name
from fuzz.reports.terminal import say
from fuzz.tasks.requests import Generate, Generated
from fuzz.workers.pool import LocalPool

_CHUNK = 500


def gen(
    count: Annotated[int, Option(min=0, metavar="N", help="How many programs.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where the case files go.")],
    seed: o.Seed = None,
    jobs: o.Jobs = None,
    as_json: o.Json = False,
    ops: o.Ops = None,
    exclude_ops: o.ExcludeOps = None,
    dtypes: o.Dtypes = None,
    features: o.Features = None,
    exclude_features: o.ExcludeFeatures = None,
    with_features: o.WithFeatures = None,
    language: o.Language = None,
    min_ops: o.MinOps = None,
    max_ops: o.MaxOps = None,
    max_elements: o.MaxElements = None,
) -> None:
    """Write generated programs as case files, or ONNX models as .onnx files."""
    settings = o.generator_settings(
        ops=ops,
        exclude_ops=exclude_ops,
        dtypes=dtypes,
        features=features,
        exclude_features=exclude_features,
        with_features=with_features,
        language=language,
        min_ops=min_ops,
        max_ops=max_ops,
        max_elements=max_elements,
    )
    if settings.ops and not language and all(map(is_onnx_name, settings.ops)):
        settings = replace(settings, language="onnx")
    seed = secrets.randbelow(1 << 31) if seed is None else seed
    starts, operators = range(0, count, _CHUNK), set[str]()
    crashes: dict[str, str] = {}
    pool = LocalPool(min(jobs or o.cores(), len(starts)))
    try:
        for start in starts:
            stop = min(start + _CHUNK, count)
            pool.submit(start, Generate(settings, seed, start, stop, str(out)))
        for _ in starts:
            if isinstance(news := pool.events.get().news, Exception):
                raise news
            assert isinstance(news, Generated)
            operators.update(news.operators)
            crashes |= news.crashes
    finally:
        pool.close()
    for path, title in crashes.items():
        say(f"note: {title}. Another program took its place; the call is in {path}", stderr=True)
    if as_json:
        o.print_json(
            {
                "count": count,
                "seed": seed,
                "out": str(out),
                "operators": sorted(operators),
                "crashes": list(crashes),
            }
        )
    else:
        say(f"Wrote {count} case files with {len(operators)} operators to {out} (seed {seed})")
