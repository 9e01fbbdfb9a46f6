"""Settings arrive as typed, and those from environment variables go no further than the environment."""

import zipfile
from pathlib import Path

import pytest
from bringing.using import earned, launch, on
from running import configs
from sweep.driving import command

import harness

TOKEN = "tk-5f3a9c-secret"


@pytest.mark.parametrize(
    ("settings", "wage", "score"),
    [
        ("price={1:5.0}", "price.get(1,0)", 50),
        ("price={true:2,0.5:4}", "price[True]+price[0.5]", 60),
        ("cap=inf", "cap==inf", 10),
        ("cap=[-inf,nan]", "cap[0]==-inf!=cap[1]!=cap[1]", 10),
        ("size=(3,4)", "{(3,4):7}[size]", 70),
    ],
)
def test_they_reach_a_launched_environment_as_typed(settings, wage, score):
    status, printed = launch(on("Stall", f"seed=0 env.kwargs.{settings} env.kwargs.wage='{wage}'"))
    assert (status, harness.load("s").runs.charged.tolist()) == (0, [score]), printed


def test_they_do_so_from_a_file_too():
    Path("conf/env").mkdir(parents=True)
    Path("conf/env/stall.yaml").write_text(
        "defaults: [gym, _self_]\nid: bringing.tasks:Stall-v0\n"
        "kwargs:\n  size: (3, 4)\n  price: {1: .inf}\n  wage: size == (3, 4) and price[1] == inf\n"
    )
    assert earned("--config-dir conf env=stall algo=random budget.steps=10") == [10]


@pytest.mark.parametrize("values", ["inf,-inf,null,nan", "{1:0},{a:0},[1,0],(1,0)"])
def test_values_that_json_would_confuse_are_different_runs(values):
    assert len({config.run_id for config in configs(on("Wage", f"seed=0 env.kwargs.cap={values}"))}) == 4


@pytest.mark.parametrize("isolate", [True, False])
def test_each_instance_has_its_own_copy(isolate):
    assert earned(on("Hoarder", f"env.kwargs.stock={{coins:[]}} env.isolate={isolate}")) == [10, 10]


def test_a_variables_value_reaches_no_report_export_or_tracker(monkeypatch):
    monkeypatch.setenv("TOKEN", TOKEN)
    line = on("Gated", "seed=0 env.kwargs.token=${oc.env:TOKEN} env.kwargs.fails=false,true tracker=wandb")
    assert launch(line)[0] == 1
    runs = harness.load("s").runs
    assert runs.charged.dropna().tolist() == [10 * len(TOKEN)]
    assert command("report", "s", "-o", "report.html", "--figures", "figures")[0] == command("export", "s")[0] == 0
    with zipfile.ZipFile(next(Path().rglob("*.zip"))) as archive:
        exported = [archive.read(name) for name in archive.namelist()]
    reported = [path.read_bytes() for path in (Path("report.html"), *Path("figures").iterdir())]
    for files in (exported, reported, [path.read_bytes() for path in Path("s").rglob("*.wandb")]):
        assert any(b"oc.env:TOKEN" in content for content in files)
        assert not any(TOKEN.encode() in content for content in files)


def test_another_value_of_the_variable_is_another_run(monkeypatch):
    for value in ("abcd", "abcdef"):
        monkeypatch.setenv("TOKEN", value)
        assert launch(on("Gated", "seed=0 env.kwargs.token=Bearer-${oc.env:TOKEN}"))[0] == 0
    assert sorted(harness.load("s").runs.charged) == [110, 130]
