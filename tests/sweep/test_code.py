import shutil
import subprocess
import sys

import pytest

from harness.errors import StudyError
from harness.sweep import code
from harness.sweep.code import Code, check_unchanged

CONFIG = '{"target": "my_agent:Agent", "id": "gymnasium:Nope-v0"}'
FILES = {
    "my_agent.py": "import json, numpy\ndef later():\n    from my_tools import maths\nENTRY = 'my_world:World'\n",
    "my_world.py": "from pathlib import Path\nMAP = Path(__file__).with_name('map.txt').read_text()\n",
    "my_tools/maths.py": "RATE = 1\n",
    "my_tools/tests/test_maths.py": "",
    "unrelated.py": "",
    "map.txt": "a maze",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


def test_a_version_covers_what_the_users_module_imports_and_nothing_else(project):
    before = Code().versions(CONFIG)
    assert list(before) == ["harness", "my_agent", "my_tools", "my_world"]
    for name in ("unrelated.py", "my_tools/tests/test_maths.py"):
        (project / name).write_text("# Edited.")
    assert Code().versions(CONFIG) == before
    (project / "my_tools/maths.py").write_text("RATE = 2\n")
    assert [name for name, version in Code().versions(CONFIG).items() if version != before[name]] == ["my_tools"]
    with pytest.raises(StudyError, match="my_tools was edited"):
        check_unchanged(before)


def test_our_version_follows_the_code_that_makes_episodes(tmp_path, monkeypatch):
    ours = shutil.copytree(code._OURS, tmp_path / "harness", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(code, "_OURS", ours)
    before = Code().version("harness")
    for name in ("analysis/report.py", "../README.md", "sweep/display.py"):
        (ours / name).write_text("# Edited.")
    assert Code().version("harness") == before
    (ours / "scores.py").write_text("# Edited.")
    assert Code().version("harness") != before


def test_frozen_code_ignores_later_edits_and_still_finds_its_data(project):
    planned, study = Code(), project / "studies" / "s"
    planned.versions(CONFIG)
    planned.freeze(study)
    frozen = planned.frozen_folder(study)
    (project / "my_tools/maths.py").write_text("RATE = 2\n")
    program = "import my_tools.maths, my_world, harness; print(my_tools.maths.RATE, my_world.MAP, harness.__file__)"
    printed = subprocess.run([sys.executable, "-c", program], cwd=frozen, capture_output=True, text=True).stdout
    assert printed == f"1 a maze {frozen}/harness/__init__.py\n"
