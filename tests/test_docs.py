"""The manual's commands work, at a small size, and its links lead somewhere."""

import re
import shlex
import shutil
import warnings
from pathlib import Path

import gymnasium
import minari
import pytest
from sweep.driving import command

import harness

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAM = r"(?:python launch\.py|harness(?= [a-z]))"
SHORT, SMALL = "budget.steps=6000", ["tracker=none", "budget.updates=100", "seed=0"]
TOO_LARGE = ("experiment=", "launcher=slurm")  # These are planned, and run in tests of their own.


def commands(page):
    """Those in blocks, and the launches in tables and sentences."""
    text = page.read_text().replace("\\\n", " ")
    for block, inline in re.findall(rf"^({PROGRAM} .*)|`((?:python launch\.py|harness run) [^`]+)`", text, re.M):
        program, *words = shlex.split(block or inline, comments=True)
        yield ["run", *words[1:]] if program == "python" else words


def write_own_files(folder):
    """The YAML files that the manual shows, where it says that they go."""
    for page in PAGES:
        for text in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S):
            if name := "my/experiment/NAME.yaml" if "sweep:" in text else "".join(re.findall(r"^# (my/\S+),", text)):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text)


def record_data_set():
    env = minari.DataCollector(gymnasium.make("CartPole-v1", max_episode_steps=5))
    env.reset(seed=0)
    for _ in range(5):
        env.step(0)
    with warnings.catch_warnings(action="ignore"):  # About missing authors and descriptions.
        env.create_dataset("mine/cartpole-v0")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    path = tmp_path_factory.mktemp("docs") / "study"
    assert command("run", "mode=solve", SHORT, *SMALL, f"study={path}")[0] == 0
    return path


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if any(commands(page))], ids=lambda page: page.stem)
def test_every_command_works(page, study, tmp_path, monkeypatch):
    folder = shutil.copytree(ROOT / "examples", tmp_path / "mine")
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    write_own_files(folder)
    record_data_set()
    for name in ("STUDY", "studies/NAME", "studies/paper"):
        shutil.copytree(study, name)
    for words in commands(page):
        words = [harness.load(study).done[0].run_id if word == "RUN_ID" else word for word in words]
        if words[0] == "run":
            planned = any(part in word for part in TOO_LARGE for word in words)
            words = [*words, "dry_run=true"] if planned else ["run", SHORT, *words[1:], *SMALL]  # Its own budget wins.
        status, printed = command(*words, *["--print"] * (words[0] == "dashboard"))
        assert status == 0, f"{words}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], anchor
