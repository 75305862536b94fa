"""The command line. Heavy imports wait until a command needs them, so `--help` answers at once."""

import argparse
import io
import signal
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .fit_command.options import add_kinds, count
from .lessons import LESSONS
from .memory import collect_less_often
from .topics import CATALOGUE

BAD_INPUT = 2


def exit_code(verdicts: Iterable[str]) -> int:
    found = set(verdicts)
    return 1 if "disagree" in found else 0 if found == {"agree"} else 3


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    collect_less_often()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may be beyond the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    with _stopping_cleanly() as received:
        try:
            return options.command(options)
        except KeyboardInterrupt:
            print("twinbayes: interrupted; no verdict, and nothing written", file=sys.stderr)
            return 128 + (received[0] if received else signal.SIGINT)
        except Exception as error:  # Python's own exit code for this is 1, which means "disagree"
            if _is_bad_input(error):
                print(f"twinbayes: {error}", file=sys.stderr)
                return BAD_INPUT
            traceback.print_exc()
            return exit_code(["inconclusive"])


def _is_bad_input(error: Exception) -> bool:
    from numpy.linalg import LinAlgError

    return isinstance(error, ValueError | OSError) and not isinstance(error, LinAlgError)


@contextmanager
def _stopping_cleanly() -> Iterator[list[int]]:
    """A request to end acts like Ctrl-C, so that workers are stopped and scratch files removed."""
    received: list[int] = []

    def interrupt(number: int, _: Any) -> None:
        received.append(number)
        if len(received) == 1:  # a second must not cut the cleaning short
            raise KeyboardInterrupt

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    allowed = threading.current_thread() is threading.main_thread()
    # One that is ignored, as under nohup, stays so.
    ours = [each for each in numbers if allowed and signal.getsignal(each) == signal.SIG_DFL]
    for number in ours:
        signal.signal(number, interrupt)
    try:
        yield received
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="twinbayes",
        description="Bayesian models written twice, in PyMC and in closed form, and compared.",
        epilog="Exit codes: 0 agree, 1 disagree, 2 bad input, 3 inconclusive, 130 interrupted.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("list", help="list the topics").set_defaults(command=_list)

    run = commands.add_parser("run", help="verify topics and write the report")
    run.set_defaults(command=_run)
    run.add_argument("topics", nargs="*", metavar="TOPIC", help="default: all")
    run.add_argument(
        "--out",
        type=Path,
        default=Path("twinbayes-report"),
        metavar="DIR",
        help="default: %(default)s",
    )
    run.add_argument("--traces", action="store_true", help="also save the draws as netCDF")
    run.add_argument("--jobs", type=count, default=0, metavar="N", help="default: one a core")
    _add_sampling_options(run)

    check = commands.add_parser(
        "check",
        help="check a derivation of your own",
        description="Runs each FILE, which defines `model` and any of: `claim`, `conditionals`, "
        "`step` (a sampler's), and `q` (a variational approximation, with `update` and `elbo`). It "
        "may also define `log_evidence`, and `draws` from a sampler of your own. Or it defines "
        "`build_model`, `formula` and `inputs`, to try a formula on many inputs.",
    )
    check.set_defaults(command=_check)
    check.add_argument("files", type=Path, nargs="+", metavar="FILE.py")
    check.add_argument("--no-sample", action="store_true", help="do not run NUTS")
    check.add_argument("--hint", action="store_true", help="withhold the right answer")
    check.add_argument(
        "--digits", type=count, metavar="N", help="numbers are rounded to N significant digits"
    )
    _add_report_option(check)
    _add_sampling_options(check)

    derive = commands.add_parser(
        "derive",
        help="derive a model's posterior, or its Gibbs conditionals",
        description="Runs FILE, which defines `model`, and prints what each term adds to each law.",
    )
    derive.set_defaults(command=_derive)
    derive.add_argument("file", type=Path, metavar="FILE.py")
    _add_report_option(derive)

    fit = commands.add_parser("fit", help="fit a model to a file of your own, and verify it")
    fit.set_defaults(command=_fit)
    for kind in add_kinds(fit):
        _add_sampling_options(kind)

    new = commands.add_parser("new", help="write a topic's model as a project of your own")
    new.set_defaults(command=_new)
    new.add_argument("topic", metavar="TOPIC", help="see `twinbayes list`")
    new.add_argument("folder", type=Path, metavar="DIR")
    new.add_argument("--example", metavar="NAME", help="whose data to start from; default: first")
    new.add_argument("--notebook", action="store_true", help="also write a Jupyter notebook")
    return parser


def _add_report_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report",
        nargs="?",
        type=Path,
        const=True,
        metavar="PAGE.html",
        help="write a page, by default FILE.html",
    )


def _add_sampling_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=count, default=0, metavar="N", help="default: 0")
    parser.add_argument(
        "--sampler", choices=["nutpie", "pymc"], default="nutpie", help="default: nutpie"
    )
    parser.add_argument(
        "--timeout", type=count, metavar="SECONDS", help="for each model; default: none"
    )


def _list(_: argparse.Namespace) -> int:
    width = max(map(len, CATALOGUE))
    print("\n".join(f"{name:{width}}  {title}" for name, title in CATALOGUE.items()))
    print("\n".join(f"{name:{width}}  Lesson: {title}" for name, title in LESSONS.items()))
    return 0


def _topic(text: str, known: Sequence[str]) -> str:
    if (name := text.lower().replace("-", "_")) not in known:
        raise ValueError(f"there is no topic {name!r}; choose from {', '.join(known)}")
    return name


def _run(options: argparse.Namespace) -> int:
    known = [*CATALOGUE, *LESSONS]
    names = [_topic(name, known) for name in options.topics]
    from .run import run_topics

    chosen = [name for name in known if name in names or not names]
    sampling = _sampling(options)
    return exit_code(run_topics(chosen, options.out, options.traces, options.jobs, sampling))


def _page(file: Path, report: Path | bool | None) -> Path | None:
    """Where the page on a user's file goes, once both are known to be usable."""
    if not file.is_file():
        raise ValueError(f"there is no file {file}")
    page = file.with_suffix(".html") if report is True else report or None
    if page and page.suffix == ".py":
        raise ValueError(f"--report would write over {page}; put --report after the files")
    return page


def _check(options: argparse.Namespace) -> int:
    pages = {file: _page(file, options.report) for file in options.files}
    if len(pages) > 1 and isinstance(options.report, Path):
        raise ValueError("with several files, --report takes no name: each gets its own page")
    from .check_file import Options, check_file

    chosen = Options(not options.no_sample, options.hint, options.digits, _sampling(options))
    verdicts, refused = [], False
    for k, (file, page) in enumerate(pages.items()):
        if len(pages) > 1:
            print(f"\n{file}" if k else file, flush=True)
        try:
            verdicts += check_file(file, page, chosen)
        except ValueError as error:
            if len(pages) == 1 or not _is_bad_input(error):
                raise
            print(f"twinbayes: {error}", file=sys.stderr)
            refused = True
    return BAD_INPUT if refused else exit_code(verdicts)


def _derive(options: argparse.Namespace) -> int:
    page = _page(options.file, options.report)
    from .derive_file import derive_file

    derive_file(options.file, page)
    return 0


def _fit(options: argparse.Namespace) -> int:
    from .fit_command.command import run

    verdict = run(options, _sampling(options))
    return 0 if verdict is None else exit_code([verdict])


def _new(options: argparse.Namespace) -> int:
    name = _topic(options.topic, [*CATALOGUE])
    from .new.project import write_project

    files = write_project(name, options.folder, options.example, options.notebook)
    print(f"Wrote {', '.join(files)} in {options.folder}. Start with its README.md.")
    return 0


def _sampling(options: argparse.Namespace) -> dict[str, Any]:
    return {key: getattr(options, key) for key in ("seed", "sampler", "timeout")}
