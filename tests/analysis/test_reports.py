"""The commands, as users call them."""

import csv
import html
import io
import json
import re
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from analysis.books import FORMULA, MARKUP, episodes_of, levels, tuned
from markdown_it import MarkdownIt
from pytest import approx

import harness
from harness.analysis import commands
from harness.analysis.explain import ledger
from harness.cli import main
from harness.store.record import Segment


@pytest.fixture
def run(capsys):
    def command(*words, status=0):
        assert main(list(map(str, words))) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return command


def test_the_tables_have_the_promised_columns_even_when_empty(books, mixed):
    for study in map(harness.load, (books.path, mixed)):
        for table, columns in [
            (study.runs, "run_id algo env mode search seed status steps charged uncharged final_return"),
            (study.segments, "run_id purpose start steps score status params"),
            (study.episodes, "run_id end_step length episode_return"),
            (study.results(), "algo env mode search n steps charged ci_low ci_high uncharged best_return failures"),
        ]:
            assert set(columns.split()) <= set(table.columns)


def test_a_report_in_another_process_is_the_same_and_loads_no_heavy_library(mixed, run):
    script = (
        "import sys, harness.cli; harness.cli.main(sys.argv[1:]);"
        "assert not {'torch', 'wandb', 'gymnasium', 'hydra'} & set(sys.modules)"
    )
    words = ["report", str(mixed), "--format", "html"]
    again = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, check=True)
    assert again.stdout.decode() == run(*words)


@pytest.mark.parametrize("kind", commands.FORMATS)
def test_empty_and_unfinished_studies_report_in_every_format(books, run, kind):
    empty = run("report", books.path, "--format", kind)
    books.plan(seed=3)
    unfinished = run("report", books.path, "--format", kind)
    assert "dqn" not in empty
    if kind == "json":
        assert json.loads(unfinished)["results"][0]["charged"] is None
    elif kind == "csv":
        assert next(csv.DictReader(io.StringIO(unfinished)))["missing_seeds"] == "3"
    else:
        assert "There are no runs" in empty
        assert "no score yet for seed 3" in unfinished


def test_runs_without_a_score_are_named_and_left_out(mixed, run):
    row = harness.load(mixed).results().query("algo == 'dqn' and env == 'toy' and search == 'none'").iloc[0]
    assert (row.n, row.charged, row.missing_seeds, row.failed_seeds) == (2, approx(6), "7", "8")
    assert re.search(r"seed 8 failed and has no score \(dqn-s8-\d+\). The reward was NaN", run("report", mixed))


def test_the_table_that_ends_a_launch_fits_80_columns(books, capsys):
    for seed in range(3):
        books.run(
            levels((200, -1234.5), (800, seed - 999)), tuned(2, 100, 1000), search="random", seed=seed, algo="qrdqn"
        )
    commands.print_results(books.path)
    lines = capsys.readouterr().out.splitlines()
    assert all(len(line) <= 80 for line in lines[:5])
    assert lines[4].split()[:4] == ["qrdqn", "random", "3", "-1,045"]


def test_a_long_tail_and_metrics_that_disagree_are_flagged(books, run):
    books.run(episodes_of([10] * 5 + [50], [1] * 5 + [20]), algo="long")  # Step-weighted 10.5, over episodes 4.17.
    books.run(episodes_of([50, 50], [6, 1], unfinished=True), algo="stalled")
    printed = run("report", books.path)
    assert "stalled: an unfinished episode is up to 50% of the lifetime" in printed
    assert "The ranking by episode_mean disagrees" in printed


def test_json_and_csv_hold_the_results(mixed, run):
    results = harness.load(mixed).results()
    assert [row["score"] for row in json.loads(run("report", mixed, "--format", "JSON"))["results"]] == approx(
        list(results.score)
    )
    table = pd.read_csv(io.StringIO(run("report", mixed, "--format", "csv")))
    assert list(table.score) == approx(list(results.score))
    assert set(table.algo) == {"dqn", MARKUP, f"'{FORMULA}"}
    assert pd.read_csv(io.StringIO(run("report", mixed, "--table", "seeds"))).score.min() == approx(-0.15)


def test_labels_stay_text_in_the_terminal_and_in_markdown(mixed, run):
    assert f"{MARKUP}: restarted trials" in run("report", mixed)
    rendered = MarkdownIt().enable("table").render(run("report", mixed, "--format", "markdown"))
    assert MARKUP in map(html.unescape, re.findall(r"<td[^>]*>([^<]*)</td>", rendered))


def test_the_protocol_card_states_what_ran(mixed, run):
    card = run("report", mixed, "--card", "--format", "markdown")
    for fact in [
        "| Mode | Proxy: the simulator stands in",
        "| Mode | Solve: the simulator is the problem",
        "| Software layers | toy 1.0, gymnasium 1.4.0 |",
        "| Stochasticity | No sticky actions. |",
        "| Training discount | 0.99 |",
        "| Evaluation discount | 1 |",
        "| Search | random, separately for every seed: 2 trials, 200 steps in all",
        r"| Search space | lr: log=\[0.0001,0.1\] |",
        "| Origin of the preset | A guess. |",
        "| Tuning environments | toy, the test environment |",
        "| Search by hand | 2 other runs, for 1,000 steps a seed",
        "| Seeds | 2: 0..1. Planned, but without a score: 7..8 |",
        "| Compute | 40.00 CPU seconds, 0 GPU seconds, 2,000 updates, 2,000 simulator steps",
        "| processor | Abacus |",
    ]:
        assert fact in card


def test_an_explanation_adds_up_to_the_charged_score(books, run):
    lengths = [5, 5, 10, 15, 15, 20, 25, 25, 5]
    folder = books.run(episodes_of(lengths, lengths, unfinished=True), tuned(2, 20, 125, winner=1), search="random")
    entries = ledger(harness.load(books.path).done[0])
    assert [entry["adds"] for entry in entries] == approx([1.2, 2.4, 15.4])
    assert [entry["fate"] for entry in entries] == ["lost", "won", "done"]
    printed = run("explain", folder.path)
    assert re.search(r"charged +125 +- +19.00 +19.00", printed)
    assert printed == run("explain", books.path) == run("explain", books.path, "dqn-s0")


def test_an_explanation_includes_the_search_by_hand_and_that_on_other_environments(books, run):
    elsewhere = [vars(Segment("trial", 0, 700, {"lr": 0.3}, 0, score=-4, status="done", won=True))]
    transfer = {"envs": ["acrobot"], "steps": 700, "scores": {"acrobot": -5.0}, "segments": {"acrobot": elsewhere}}
    books.scores([2], search="random", algo__lr=0.2)
    folder = books.run(levels((100, 10)), record={"transfer": transfer}, search="random")
    printed = run("explain", folder.path)
    assert re.search(r"charged +200 +6.000 +6.000", printed)
    assert re.search(r"(?s)The search on acrobot.*lr=0.3 +700 +-4.000", printed)
    assert "acrobot: 700 steps a seed, not in the score" in run("report", books.path, "--card", "--format", "markdown")


def test_an_archive_rebuilds_the_report_and_holds_no_code(books, run, tmp_path):
    for seed in range(2):
        (books.solved(1, 2 + seed, seed=seed).path / "policy.pkl").write_bytes(b"code")
    first, second = tmp_path / "first.zip", tmp_path / "second.zip"
    for path in (first, second):
        run("export", books.path, "-o", path)
    assert first.read_bytes() == second.read_bytes()
    assert {name.rpartition(".")[2] for name in zipfile.ZipFile(first).namelist()} == {"json", "parquet"}
    assert run("report", first, "--format", "html") == run("report", books.path, "--format", "html")
    assert "--rewards" in run("report", first, "--discount", "0.9", status=2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("report {study}/nowhere", "is not a study"),
        ("report {study}/study.json", "as an archive"),
        ("report {study} --table result", "Choose from: results"),
        ("report {study} --card --format csv", "does not go with"),
        ("report {study} --metric reward", "Choose from: episode_return"),
        ("report {study} -o {study}", "is not a file"),
        ("report {study} -o {study}/study.json", "would overwrite"),
        ("explain {study} ppo", "No run of this study is called ppo"),
        ("explain {study} dqn", "runs start with dqn"),
    ],
)
def test_bad_input_names_the_way_out(mixed, run, words, message):
    assert message in run(*words.format(study=mixed).split(), status=2)
