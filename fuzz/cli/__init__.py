"""The `fuzz` command. It never imports torch: that is left to workers."""

from __future__ import annotations

import os
import signal
import sys
from importlib import metadata
from typing import Annotated

import typer

from corpus.errors import InputError
from fuzz.cli import (
    bisect,
    browse,
    check,
    diff,
    file,
    gen,
    ir,
    reduce,
    replay,
    report,
    run,
    targets,
)
from fuzz.cli.encoding import use_utf8
from fuzz.cli.faults import own_fault
from fuzz.cli.options import WithArguments, at_home
from fuzz.reports.terminal import say
from fuzz.workers.client import WorkerLostError

_INTERRUPTED = 130  # what Typer makes of Ctrl-C

app = typer.Typer(
    name="fuzz",
    help="Finds, reduces and reports bugs in deep-learning compilers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"opsift {metadata.version('opsift')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


app.command("run")(run.run)
app.command(
    run.SWEEP,
    help="Go through every operator once, and then through their variations. The same --out "
    "goes on where it stopped.",
)(run.run)
app.command("check", cls=WithArguments)(check.check)
app.command("reduce", cls=WithArguments)(reduce.reduce)
app.command("diff")(diff.diff)
app.command("gen")(gen.gen)
app.command("list")(browse.list_findings)
app.command("show")(browse.show)
app.command("mark")(browse.mark)
app.command("replay")(replay.replay)
app.command("bisect")(bisect.bisect)
app.command("report", cls=report.ReportCommand)(report.report)
app.command("file")(file.file)
app.command("ir")(ir.ir)
app.command("targets")(targets.targets)
app.command("support")(targets.support)
for each in app.registered_commands:
    each.callback = each.callback and at_home(each.callback)


def main() -> None:
    use_utf8()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except SystemExit as ending:
        if ending.code != _INTERRUPTED:
            raise
        say("error: stopped before it was done", stderr=True)
        sys.exit(2)
    except (InputError, WorkerLostError) as error:
        say(f"error: {error}", stderr=True)
        sys.exit(2)
    except BrokenPipeError:  # as in `fuzz list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        say(f"error: {own_fault(error)}", stderr=True)
        sys.exit(2)
