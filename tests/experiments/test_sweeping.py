import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import pacbound
from pacbound import InputError, sweep
from pacbound.experiments.grid import read_grid
from pacbound.experiments.sweep_table import read_results
from pacbound.experiments.workers import measure
from tests.wording import naming, numbers_in

GRID = """
data = "generated"
epochs = 12
width = 4
seed = [0, 1, 2, 3]
vary = { layers = [1], norm = [2] }
"""
STORED = (Path(__file__).parents[1] / "fixtures" / "version4" / "sweep" / "sweep.csv").read_bytes()
ONE = {"data": "generated", "epochs": 2, "width": 4}


@pytest.fixture(scope="module")
def left_alone(tmp_path_factory, shared_cache):
    folder = tmp_path_factory.mktemp("sweep")
    (folder / "grid.toml").write_text(GRID)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(shared_cache))
        return sweep(folder / "grid.toml", folder / "alone.csv", jobs=1).table.read_bytes()


@pytest.mark.slow
@pytest.mark.full_witness
def test_a_sweep_killed_midway_resumes_to_the_same_table(write, left_alone):
    command = [sys.executable, "-m", "pacbound", "sweep", write(GRID, "grid.toml"), "--jobs", "2"]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL) as process:
        while not Path("sweep.csv").exists() and process.poll() is None:
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGKILL)
    kept, steps = len(read_results("sweep.csv")), []
    resumed = sweep("grid.toml", jobs=1, progress=lambda *step: steps.append(step))
    assert 0 < resumed.reused == kept < 12
    assert steps[-1] == ("Runs", 12 - kept, 12 - kept)
    assert resumed.table.read_bytes() == left_alone


# Loaded by every Python process that Ray starts. It stops the attempt, and writes it down.
WATCHER = """
import socket, sys

def watch(event, arguments):
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    with open({log!r}, "a") as log:
        print(host, file=log)
    if host not in {own!r}:
        raise OSError("only this machine may be contacted")

sys.addaudithook(watch)
with open({log!r}, "a") as log:
    print("watching", file=log)
"""
# A cluster of this machine alone. By default Ray looks for its public address and asks cloud
# metadata services about the machine, unless it finds these settings and a bootstrap file.
ON_RAY = """
import os, ray, pacbound
from pacbound.experiments import workers

ray.init("local", resources={"TPU": 0}, include_dashboard=False, logging_level="error")
assert all(node["NodeManagerAddress"] in ("127.0.0.1", "::1") for node in ray.nodes())
address = ray.get_runtime_context().gcs_address
pacbound.sweep("grid.toml", ray=address)

measure = workers.measure
workers.measure = lambda run, *rest: os._exit(1) if run.seed else measure(run, *rest)
grid = {"data": "generated", "epochs": 2, "width": 4, "seed": [0, 1]}
done = pacbound.sweep(grid, "crashing.csv", ray=address)
assert len(done.results) == len(done.failures) == 1 and "died" in done.failures[0]
"""


@pytest.mark.extra
def test_ray_gives_the_same_table_and_a_crash_costs_no_other_run(write, here, left_alone):
    pytest.importorskip("ray")
    write("{}\n", "ray_bootstrap_config.yaml")
    own, log = {"127.0.0.1", "::1", "localhost"}, here / "hosts.log"
    write(WATCHER.format(log=str(log), own=own), "watcher/sitecustomize.py")
    write(GRID, "grid.toml")
    paths = [str(here / "watcher"), os.environ.get("PYTHONPATH", "")]
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        "HOME": str(here),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: use the loopback address
    }
    subprocess.run([sys.executable, "-c", ON_RAY], env=environment, check=True)
    assert Path("sweep.csv").read_bytes() == left_alone
    seen = log.read_text().split()
    assert seen.count("watching") > 2
    assert set(seen) - {"watching"} <= own


@pytest.mark.slow
def test_a_worker_that_grows_is_replaced_quietly(here, monkeypatch, recwarn):
    def growing(number, *_):
        """joblib replaces a worker that holds 300 MB more than after its first run."""
        vars(sys).setdefault("kept", []).append(b"x" * 320_000_000)
        time.sleep(1.1)
        return number, str(os.getpid())

    pytest.importorskip("psutil")
    monkeypatch.setattr("pacbound.experiments.workers._numbered", growing)
    workers = sweep({**ONE, "seed": list(range(6))}, jobs=2).failures
    assert len(workers) == 6 and len(set(workers)) > 2
    assert not [x for x in recwarn if "worker" in str(x.message)]


@pytest.mark.slow
def test_a_worker_that_dies_costs_no_other_run(cli, write, monkeypatch):
    def dying(number, job, *rest):
        """Seed 2 always dies. So does seed 1, unless a worker has died before."""
        seed, mark = job[0].seed, folder / "died"
        if seed == 2 or (seed == 1 and not mark.exists()):
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number, measure(*job, *rest)

    folder = Path.cwd()
    monkeypatch.setattr("pacbound.experiments.workers._numbered", dying)
    write('data = "generated"\nepochs = 2\nwidth = 4\nseed = [1, 0, 3, 4, 2]\n', "grid.toml")
    told = cli.error("sweep grid.toml --jobs 2")
    assert "--jobs" in told and re.search(r"\b1 .* 4 .*sweep\.csv", told)
    assert "--width" not in told and "grid" in told
    assert [row.seed for row in read_results("sweep.csv")] == [0, 1, 3, 4]


def test_ray_is_for_clusters_alone(cli):
    assert "--ray" in cli.error("sweep --ray local")


def test_a_device_that_is_not_there_is_refused_before_any_run(cli):
    assert "--device cpu" in cli.error("sweep --device cuda:99")


def test_a_row_is_what_train_gives(here):
    (row,) = sweep(ONE).results
    run = pacbound.train("generated", {"width": 4}, protocol="paper", epochs=2)
    assert row.gap == pytest.approx(run.gap, abs=1e-8)
    assert row.paper_log10_gap == pytest.approx(
        pacbound.td_bound(pacbound.run_stats(run)).log10_gap, abs=1e-4
    )


def test_a_poor_fit_is_pointed_out_when_resuming_too(here):
    for reused in (0, 1):
        told = []
        done = sweep(ONE, tell=told.append)
        assert done.reused == reused and done.results[0].margin_loss > 0.5
        assert told[-1] == done.notes[-1] and f"{done.results[0].margin_loss:.0%}" in numbers_in(
            told[-1]
        )


def test_a_failed_run_costs_no_other(here):
    done = sweep({**ONE, "layers": 12, "aggregator": "sum", "norm": [1e6, 0.5]}, jobs=1)
    assert "NaN" in done.failures[0]
    assert [row.norm for row in read_results("sweep.csv")] == [0.5]


def test_another_file_is_not_taken_for_a_table(write):
    with pytest.raises(InputError, match=naming("mine.csv", "sweep")):
        sweep(ONE, write("name,age\n", "mine.csv"))
    assert Path("mine.csv").read_text() == "name,age\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",", ";", "commas"),
        (",gap,", ",Gap,", " gap"),
        ("\n", ",remark\n", "'remark'"),
        (',"rgcn",', ",", "line 2 of mine.csv"),
        (',"rgcn",', ",rgcn,,", "line 2 of mine.csv"),
    ],
)
def test_an_edited_table_is_refused_with_the_cause(write, old, new, message):
    edited = STORED.decode().replace(old, new)
    with pytest.raises(InputError, match=message):
        sweep(ONE, write(edited, "mine.csv"))
    assert Path("mine.csv").read_bytes() == edited.encode()


def test_a_spreadsheets_blank_rows_are_skipped(write):
    assert len(read_results(write(STORED + b"  \n" + b"," * 19 + b"\n", "mine.csv"))) == 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({name: list(range(1, 1000)) for name in ("seed", "width", "norm")}, "limit"),
        ({"layer": 1}, "layers"),
        ({"seed": []}, "empty"),
        ({"decoder": ["td", "nope"]}, "'nope'"),
        ({"format_version": 2}, "newer"),
    ],
)
def test_a_bad_grid_is_refused_before_any_run(here, changes, message):
    with pytest.raises(InputError, match=message):
        sweep({**ONE, **changes})
    assert not list(here.iterdir())


def test_the_presets():
    assert [len(read_grid(name)[0]) for name in ("paper", "quick")] == [210, 48]


def test_a_sweep_over_the_margin_gets_a_verdict_and_tells_its_settings_apart(cli, write):
    write('data = "generated"\nepochs = 1\nwidth = [2, 4]\nmargin = [0.25, 0.5]\n', "grid.toml")
    assert "margin 0.5 → 0.25" in cli("sweep grid.toml --jobs 1").stdout
    found = cli.json("sweep grid.toml")["verdicts"]
    assert len({(verdict["factor"], verdict["setting"]) for verdict in found}) == 4


def test_a_sweep_without_a_verdict_shows_its_gaps(cli, write):
    write('data = "generated"\nepochs = 1\nwidth = 2\nlearning_rate = [0.1, 0.2]\n', "grid.toml")
    shown = cli("sweep grid.toml --jobs 1").stdout
    assert "verdict" in shown and "learning_rate" in shown
    assert all(f"{run.gap:.4f}" in shown for run in read_results("sweep.csv"))
