import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.games import bitboard


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 2**64 - 1))
def test_bit_tricks_agree_with_python(bits):
    assert bitboard.count(np.uint64(bits)) == bits.bit_count()
    assert bitboard.lowest(np.uint64(bits)) == bits & -bits


def test_lines_and_threats_match_the_table_of_lines(board):
    def as_bits(cells):
        return np.uint64(sum(1 << int(bit) for bit in board.cell_bits[cells]))

    chance, lines = np.random.default_rng(0), board.lines.cells
    for density in np.linspace(0.1, 0.99, 150):
        stones = chance.random(lines.shape[1]) < density
        filled = stones | (chance.random(len(stones)) < 0.2)
        in_line = (lines & stones).sum(axis=1)
        gaps = lines[in_line == board.connect - 1].any(axis=0) & ~filled
        assert bitboard.has_line(board.geometry, as_bits(stones)) == (board.connect in in_line)
        assert bitboard.threats(board.geometry, as_bits(stones), as_bits(filled)) == as_bits(gaps)
