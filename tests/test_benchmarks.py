import runpy
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.mark.slow
def test_a_case_of_each_kind_in_everything_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(BENCHMARKS)
    monkeypatch.setattr(sys, "stdin", sys.stdin)  # which a case replaces
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # as the script does, but undone afterwards
    script = runpy.run_path(str(BENCHMARKS / "everything.py"))
    kinds = {getattr(case[-1], "func", case[-1]): case for case in reversed(script["CASES"])}
    for name, unit, sizes, prepare in kinds.values():
        script["measure"](name, unit, sizes[:1], prepare)
    assert len(capsys.readouterr().out.splitlines()) == len(kinds)
