"""The settings that a sweep tries: every combination, or random draws."""

import re
from collections.abc import Sequence
from itertools import product
from math import exp, inf, log, prod
from random import Random
from typing import NamedTuple, TypeAlias

from ...games.errors import InputError, list_of

MOST_TRIALS = 2000
NOT_VARIED = {"seed": "--seeds", "workers": "--workers", "cluster": "--platform"}
NUMBER = r"[+-]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[+-]?\d+)?"
RANGE = re.compile(rf"(log:)?({NUMBER})\.\.({NUMBER})", re.IGNORECASE)

Point: TypeAlias = dict[str, str]  # values by key, as `--set` takes them


class _Range(NamedTuple):
    low: float
    high: float
    logarithmic: bool
    whole: bool

    def draw(self, random: Random) -> str:
        low, high = self.low, self.high + self.whole  # whole numbers are rounded down
        if self.logarithmic:
            value = exp(random.uniform(log(low), log(high)))
        else:
            value = random.uniform(low, high)
        value = int(value // 1) if self.whole else float(f"{value:.4g}")
        return f"{min(max(value, self.low), self.high):.15g}"


def points(vary: Sequence[str], samples: int | None, *, seed: int, seeds: int) -> list[Point]:
    """The grid of `vary`, or with `samples` that many draws, less any that come twice."""
    axes = dict(map(_axis, list_of("vary", vary, str, "KEY=VALUES")))
    if len(axes) < len(vary):
        raise InputError("--vary names a setting twice.")
    lists = [values for values in axes.values() if isinstance(values, list)]
    if samples is None and len(lists) < len(axes):
        raise InputError("--vary with a range needs --samples N, the number of random draws.")
    if (trials := (samples or prod(map(len, lists))) * seeds) > MOST_TRIALS:
        raise InputError(f"A sweep has at most {MOST_TRIALS:,} trials, not {trials:,}.")
    random = Random(seed)
    draws = [
        tuple(
            random.choice(it) if isinstance(it, list) else it.draw(random) for it in axes.values()
        )
        for _ in range(samples or 0)
    ]
    return [dict(zip(axes, each, strict=True)) for each in dict.fromkeys(draws or product(*lists))]


def _axis(text: str) -> tuple[str, list[str] | _Range]:
    """The key and the values of one `--vary`."""
    key, _, values = (part.strip() for part in text.partition("="))
    if option := NOT_VARIED.get(key.partition(".")[0]):
        raise InputError(f"--vary can't take {key}. Use {option}.")
    if found := RANGE.fullmatch(values):
        low, high = float(found[2]), float(found[3])
        if not (0 if found[1] else -inf) < low < high < inf:
            raise InputError(f"--vary {key}: a range must rise, and with log: start above 0.")
        whole = all(end.lstrip("+-").isdecimal() for end in found.group(2, 3))
        return key, _Range(low, high, logarithmic=bool(found[1]), whole=whole)
    if not (key and all(choices := _split(values))):
        raise InputError(f"--vary takes KEY=A,B,C or KEY=LOW..HIGH, not {text!r}.")
    return key, choices


def _split(text: str) -> list[str]:
    """At the commas that are outside brackets."""
    parts, depth = [""], 0
    for letter in text:
        depth += (letter in "[{(") - (letter in "]})")
        if letter == "," and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts]
