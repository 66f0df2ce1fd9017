from statistics import median

import pytest

from sparring.games import InputError
from sparring.training.sweeps.space import points


def test_a_grid_has_every_combination_and_keeps_lists_whole():
    found = points(["a=1, 2", "b=[8,8],[16]"], None, seed=0, seeds=1)
    assert found == [{"a": a, "b": b} for a in ("1", "2") for b in ("[8,8]", "[16]")]
    assert points([], None, seed=0, seeds=1) == [{}]


def test_draws_follow_their_ranges_and_the_seed():
    vary = ["rate=log:1e-4..1", "share=0..0.5", "size=1..3", "run=../a,../b"]
    found = points(vary, 500, seed=0, seeds=1)
    rates, shares = ([float(each[key]) for each in found] for key in ("rate", "share"))
    assert 1e-4 <= min(rates) < 0.005 < median(rates) < 0.02 < max(rates) <= 1
    assert 0 <= min(shares) < 0.2 < median(shares) < 0.3 < max(shares) <= 0.5
    assert {each["size"] for each in found} == {"1", "2", "3"}
    assert {each["run"] for each in found} == {"../a", "../b"}
    assert found == points(vary, 500, seed=0, seeds=1) != points(vary, 500, seed=1, seeds=1)


def test_a_draw_that_comes_twice_is_tried_once():
    assert len(points(["a=1,2"], 50, seed=0, seeds=1)) == 2


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        (["a"], "KEY=A,B,C"),
        (["a=1,,2"], "KEY=A,B,C"),
        (["a=1", "a=2"], "twice"),
        (["a=1..2"], "--samples"),
        (["a=2..1"], "must rise"),
        (["a=log:0..1"], "above 0"),
        (["seed=1,2"], "--seeds"),
        ([f"a{place}=1,2" for place in range(60)], "at most 2,000 trials"),
    ],
)
def test_bad_values_are_refused(vary, message):
    with pytest.raises(InputError, match=message):
        points(vary, None, seed=0, seeds=1)
