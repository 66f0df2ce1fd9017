import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sparring.training.run_names import claim_folder, run_name


@pytest.fixture(autouse=True)
def _one_moment_and_no_job(monkeypatch):
    monkeypatch.setattr(time, "strftime", lambda _: "20270104-153000")
    for name in "PBS_JOBID", "SLURM_JOB_ID", "TRIAL_NAME_PREFIX":
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("variable", "value", "expected"),
    [
        ("SLURM_JOB_ID", "", "mine-20270104-153000"),
        ("SLURM_JOB_ID", "4711", "mine-20270104-153000-4711"),
        ("PBS_JOBID", "12[3].head", "mine-20270104-153000-12-3-.head"),
        ("TRIAL_NAME_PREFIX", "sweep_2", "sweep_2-mine-20270104-153000"),
    ],
)
def test_a_name_has_the_time_and_the_job(monkeypatch, variable, value, expected):
    monkeypatch.setenv(variable, value)
    assert run_name("mine") == expected


@pytest.mark.parametrize("name", ["../up", "/root", "..", "a/../../b", "C:\\x", "\0", "é" * 999])
def test_a_name_stays_in_the_runs_folder(tmp_path, monkeypatch, name):
    monkeypatch.setenv("TRIAL_NAME_PREFIX", name.strip("\0"))
    folder = claim_folder(tmp_path / "runs", name)
    assert list((tmp_path / "runs").iterdir()) == [folder.resolve()]
    assert not folder.name.startswith((".", "-"))


def test_runs_that_start_together_get_their_own_folders(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        folders = set(pool.map(lambda _: claim_folder(tmp_path, "same"), range(24)))
    assert len(folders) == 24
