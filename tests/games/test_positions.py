from collections import Counter

import numpy as np
import pytest

from sparring.agents import HeuristicAgent
from sparring.games import InputError, make_game, positions_sets
from sparring.games import positions as positions_module
from sparring.games.notation import parse_moves
from sparring.games.positions import read_positions, write_positions
from sparring.games.positions_generator import (
    Budget,
    every_position,
    generate_positions,
    identities,
)
from sparring.games.positions_sets import ready_positions, standard_positions
from sparring.games.solver import Solver
from sparring.training.grading import grade

CONNECT4 = make_game("connect4")
SMALL = make_game("connect4", rows=4, columns=5)
LINES = [
    "44733556 -2 -2 0 2 4 -2 -2 opening",
    "13465563525565 -10 7 3 3 x 3 -2 middle",
    "765244373233422444377155235521577111 2 x x x x 0 x end",
]
CLEAN = "\n".join(LINES) + "\n"


@pytest.fixture
def read(tmp_path):
    def read(text, *, game=CONNECT4, encoding="utf-8", **options):
        (tmp_path / "set.txt").write_bytes(text.encode(encoding))
        return read_positions(game, tmp_path / "set.txt", **options)

    return read


@pytest.fixture
def fresh_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(positions_sets, "user_cache_path", lambda name: tmp_path / name)
    monkeypatch.setattr(positions_sets, "_in_memory", {})
    return tmp_path


def assert_fit_for_grading(positions):
    game = positions.game
    assert (positions.right != positions.masks).any(axis=1).all()
    assert len(set(identities(game, positions.states))) == len(positions)
    for action, legal in enumerate(positions.masks.T):
        _, rewards, _ = game.play(positions.states, np.where(legal, action, game.noop()))
        assert not rewards.any()


def test_a_move_is_right_if_it_keeps_the_result(read):
    positions = read(CLEAN)
    assert [np.flatnonzero(row).tolist() for row in positions.right] == [[3, 4], [1, 2, 3, 5], [0]]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(" ", ","),
        CLEAN.replace(" ", ", "),
        CLEAN.replace(" ", ";"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\N{ZERO WIDTH NO-BREAK SPACE}" + CLEAN,
        "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
        "Connect-4 positions, 2nd try\nmoves,1,2,3,4,5,6,7,phase\n" + CLEAN,
        "3 hard positions\n" + CLEAN,
        "# mine\n" + CLEAN.replace("\n", " # hard\n"),
        CLEAN.replace("\n", " # hard positions\n"),
        CLEAN.replace("\n", " from my positions\n"),
        "3,000 Positions:\n" + CLEAN,
        CLEAN.upper(),
        CLEAN.replace("44733556", "44733556.0"),
        f"```text\n{CLEAN}```\n",
        ",moves,1,2,3,4,5,6,7,phase\n"
        + "".join(f"{row},{line.replace(' ', ',')}\n" for row, line in enumerate(LINES, start=1)),
        "Positions, moves, scores\n" + CLEAN.replace(" ", ","),
        CLEAN.replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace(" 3 ", " 3.0 "),
        "\n".join('"' + line.replace(" ", '","') + '"' for line in LINES),
        "\n".join(line.rpartition(" ")[0] for line in LINES),
    ],
)
def test_files_as_people_save_them_read_alike(read, text):
    assert list(read(text).lines()) == LINES
    assert read(text, scored=False).moves == [line.split()[0] for line in LINES]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("4444444 0 0 0 x 0 0 0", "column 4 is full"),
        ("48 0 0 0 0 0 0 0", "no column 8"),
        ("40 0 0 0 0 0 0 0", "no column 0"),
        ("1212121 0 0 0 0 0 0 0", "the game is over"),
        ("12121212 0 0 0 0 0 0 0", "after the end"),
        ("1234567" * 999, "after the end"),
        ("1 " * 9999, "at most 10,000 characters"),
        ("44x3 0 0 0 0 0 0 0", "expected moves"),
        ("4.45733E+20 0 0 0 0 0 0 0", "spreadsheet"),
        ("765244373233422000000 0 0 0 0 0 0 0", "spreadsheet"),
        ('"44,733,556",0,0,0,0,0,0,0', "spreadsheet"),
        ("44\N{NO-BREAK SPACE}733;0;0;0;0;0;0;0", "spreadsheet"),
        ("4 4 5 3", "as one word, such as 4453"),
        ("4 4 5 3 opening", "as one word, such as 4453"),
        ('"4,4,5,3",0,0,0,0,0,0,0', "as one word, such as 4453"),
        ("44 0 0 0 0 0 0 0 \x1b[32mend", "plain word"),
        ("44", "expected 7 scores"),
        ("44 0 0 0 0 0 0 0 0", "expected 7 scores"),
        ("44 0 0 x 0 0 0 0", "column 3 needs a possible score"),
        ("44 0 0 99 0 0 0 0", "column 3 needs a possible score"),
        ("444444 0 0 0 0 0 0 0", "column 4 needs x"),
    ],
    ids=lambda text: text[:24],
)
def test_an_impossible_line_is_named(read, line, cause):
    with pytest.raises(InputError, match=rf"set\.txt: line 6: .*{cause}"):
        read(f"Title\n\n{CLEAN}{line}\n{CLEAN}")


@pytest.mark.parametrize(
    "line",
    ["44x3 0 0 0 0 0 0 0", "NaN,0,0,0,0,0,0,0", "44ab3", "x453", "48 opening", "4 opening x"],
)
def test_a_bad_first_position_is_not_taken_for_a_title(read, line):
    with pytest.raises(InputError, match="line 1"):
        read(f"{line}\n{CLEAN}")


def test_a_dash_is_the_empty_board(read):
    assert read("Title\n-----\n-\n4\n", scored=False).moves == ["-", "4"]


def test_unreadable_files_are_refused(read, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no positions"):
        read("Title\n\n")
    with pytest.raises(InputError, match="UTF-8"):
        read(CLEAN, encoding="utf-16")
    with pytest.raises(InputError, match=r"missing\.txt: No such file"):
        read_positions(CONNECT4, tmp_path / "missing.txt")
    with pytest.raises(InputError, match="must be a path"):
        read_positions(CONNECT4, 3)
    with pytest.raises(InputError, match="2,000,000 lines"):
        read("\n" * 2_000_001)
    monkeypatch.setattr(positions_module, "LARGEST_FILE", len(CLEAN) - 1)
    with pytest.raises(InputError, match="at most"):
        read(CLEAN)


@pytest.mark.parametrize("game", [SMALL, make_game("tictactoe", rows=3, columns=4)])
def test_a_generated_set_is_exact_and_reads_back(game, tmp_path):
    made = generate_positions(Solver(game), per_phase=20)
    assert len(made) > 30
    assert_fit_for_grading(made)
    np.testing.assert_array_equal(made.scores, [Solver(game).scores(s) for s in made.states])
    write_positions(made, tmp_path / "set.txt")
    again = read_positions(game, tmp_path / "set.txt")
    assert list(again.lines()) == list(made.lines())
    np.testing.assert_array_equal(again.states, made.states)


def test_the_seed_fixes_a_set():
    first, again, other = (
        generate_positions(Solver(SMALL), per_phase=10, seed=seed).moves for seed in (1, 1, 2)
    )
    assert first == again != other


def test_excluded_positions_stay_out_even_when_mirrored(read):
    first = generate_positions(Solver(SMALL), per_phase=20)
    mirrored = "\n".join(first.moves).translate(str.maketrans("12345", "54321"))
    exclude = read(mirrored, game=SMALL, scored=False)
    second = generate_positions(Solver(SMALL), per_phase=20, exclude=exclude)
    assert len(second) > 30
    assert not {s.tobytes() for s in second.states} & {s.tobytes() for s in first.states}


def test_a_budget_bounds_the_work():
    solver = Solver(CONNECT4)
    made = generate_positions(solver, budget=Budget(position=1000, stone_count=70_000))
    assert solver.nodes <= 36 * 12_000  # from 4 to 39 stones
    assert "end" in made.phases


def test_lopsided_positions_can_be_kept_few():
    def lopsided(**options):
        made = generate_positions(Solver(CONNECT4), per_phase=40, fewest_stones=26, **options)
        assert len(made) == 40
        return (np.nanmax(made.scores, axis=1) > 3).sum()

    assert lopsided() > lopsided(lopsided_share=0.05) == 2


def test_the_shipped_set_is_balanced_and_exact():
    shipped, solver = standard_positions(CONNECT4), Solver(CONNECT4)
    assert Counter(shipped.phases) == {"opening": 1000, "middle": 1000, "end": 1000}
    assert_fit_for_grading(shipped)
    for row in range(900, 3000, 30):
        state = CONNECT4.position(parse_moves(CONNECT4, shipped.moves[row]))
        np.testing.assert_array_equal(solver.scores(state), shipped.scores[row])


def test_the_shipped_set_does_not_flatter_a_beginner():
    assert grade(HeuristicAgent(CONNECT4)).accuracy < 0.74


def test_tictactoe_is_graded_on_every_position():
    assert len(ready_positions(make_game("tictactoe"))) == 5478 - 958


def test_a_set_is_made_once_and_again_if_it_is_damaged(fresh_cache, monkeypatch):
    monkeypatch.setattr(positions_sets, "ON_DEMAND", Budget(position=1000, stone_count=50_000))
    game = make_game("connect4", rows=3, columns=4, connect=3)
    assert ready_positions(game) is None
    made = list(standard_positions(game).lines())
    assert list(ready_positions(game).lines()) == made
    [kept] = fresh_cache.rglob("*.txt")
    kept.write_text("12 nonsense")
    positions_sets._in_memory.clear()
    assert list(standard_positions(game).lines()) == made
    assert kept.read_text().splitlines() == made


def test_the_shipped_tictactoe_set_is_what_the_solver_makes(fresh_cache):
    game = make_game("tictactoe")
    assert list(ready_positions(game).lines()) == list(every_position(Solver(game)).lines())


def test_a_board_without_wrong_moves_has_no_set(fresh_cache):
    with pytest.raises(InputError, match="Give a file"):
        standard_positions(make_game("tictactoe", rows=2, columns=5, connect=2))


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"rows": 5, "columns": 6}, {"connect": 5}])
def test_other_boards_get_a_usable_set(fresh_cache, options):
    made = standard_positions(make_game("connect4", **options))
    assert Counter(made.phases)["middle"] >= 500
    assert_fit_for_grading(made)
