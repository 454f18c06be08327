"""Score extraction on test scenes or sessions, in the paper's modes and our own."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from earmark.backbones.devices import usual_jobs
from earmark.cli.mix import add_session_arguments
from earmark.cli.options import add_memory_settings, add_model_arguments, positive, settings_from
from earmark.cli.progress import progress_bar
from earmark.cli.wording import counted
from earmark.evaluation.layouts import find_tests
from earmark.evaluation.reporting import evaluation_page
from earmark.evaluation.running import run_trials
from earmark.evaluation.systems import MODES, PAPERS, SWEEPS, systems_of
from earmark.evaluation.tabulation import as_csv, as_json, as_text, write_tables
from earmark.evaluation.trials import trials_of
from earmark.models import load_model
from earmark.report.markup import page_file


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "modes: " + "; ".join(f"{mode}, {meaning}" for mode, meaning in MODES.items())
    add = parser.add_argument
    add("tests", type=Path, metavar="TESTS", help="a folder from 'earmark mix', or WSJ0-2mix, Libri2Mix or ESD")
    add(
        "--mode",
        type=str.lower,
        choices=MODES,
        action="append",
        metavar="MODE",
        help="score this one (repeatable; by default the paper's five on sessions, and static and evolving on scenes)",
    )
    add(
        "--sweep",
        action="append",
        default=[],
        metavar="SETTING[=A,B,...]",
        help=f"also vary one of {', '.join(SWEEPS)} (repeatable)",
    )
    add("--count", type=positive, metavar="N", help="only the first N scenes or sessions")
    add("--jobs", type=positive, metavar="N", help="processes (one for each core, or one with CUDA)")

    add = parser.add_argument_group("sessions").add_argument
    add("--each-start", action="store_true", help="run each session from a sample of every emotion, not of one")
    add_session_arguments(add)

    output = parser.add_argument_group("output")
    add = output.add_argument
    add("-o", "--out", type=Path, metavar="FOLDER", help="keep every score here; the same command then resumes")
    add("--report", type=Path, metavar="FILE.html", help="also write a page to look at and listen to")
    add("--by", choices=("start", "emotion", "sexes", "time"), action="append", default=[], help="add a breakdown")
    add = output.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print the figures as JSON")
    add("--csv", action="store_true", help="print the figures as CSV")
    add_memory_settings(parser.add_argument_group("memory").add_argument)
    add_model_arguments(parser)


def run(options: Namespace) -> None:
    tests = find_tests(options.tests, options.speakers, options.segments)[: options.count]
    kind, usual = ("scene", ("static", "evolving")) if isinstance(tests[0], Path) else ("session", PAPERS)
    systems = systems_of(options.mode or usual, settings_from(options), options.sweep)
    trials = trials_of(tests, systems, each_start=options.each_start)
    load = partial(load_model, options.model, options.device)
    jobs = options.jobs or usual_jobs(options.device)
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
    with page_file(options.report) if options.report else nullcontext() as report, progress_bar() as progress:
        results = run_trials(trials, load, jobs, options.out, progress)
        if options.out:
            write_tables(options.out, results)
        if report:
            report.write(evaluation_page(options.tests.resolve().name, kind, results, trials, load()))
    breakdowns = list(dict.fromkeys(options.by))
    if options.json:
        print(as_json(results, breakdowns))
    elif options.csv:
        print(as_csv(results, breakdowns), end="")
    else:
        print(f"{counted(len(tests), kind)}; mean (95% interval)\n\n{as_text(results, breakdowns)}")
