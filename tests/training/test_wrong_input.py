"""Wrong arguments to the public functions of `sparring.training`."""

from math import inf, nan
from pathlib import Path

import pytest

import sparring.training as it
from sparring.agents import MultiAgentManager, RandomAgent
from sparring.games import InputError, make
from sparring.training.config import resolve

ENV = make("tictactoe")
MANAGER = MultiAgentManager([RandomAgent(ENV)] * 2)
USUAL = it.EpisodeParameters()


def evaluate(**options):
    return it.evaluate("random", "random", **{"game": ENV, "episodes": 2} | options)


CALLS = [
    (lambda: it.StopAfterNSeconds("5"), "seconds"),
    (lambda: it.StopAfterNSeconds(0), "seconds"),
    (lambda: it.StopAfterNSeconds(inf), "seconds"),
    (lambda: it.StopAtTarget(0.9, "score/random"), "metric"),
    (lambda: it.StopAtTarget("m", "high"), "target"),
    (lambda: it.StopAtTarget("m", 1, grace_seconds=nan), "grace_seconds"),
    (lambda: it.StopOnPlateau("m", 1, margin=-1), "margin"),
    (lambda: it.EpisodeParameters(opening="44"), "opening"),
    (lambda: it.EpisodeParameters(opening=[1.5]), "opening"),
    (lambda: it.EpisodeParameters(opening=3), "opening"),
    (lambda: it.EpisodeParameters(epsilon=0.1), "epsilon"),
    (lambda: it.EpisodeParameters(epsilon={0: nan}), "epsilon"),
    (lambda: it.EpisodeParameters(epsilon={0: 10}), "epsilon"),
    (lambda: it.EpisodeParameters(guests=["easy"]), "guests"),
    (lambda: it.EpisodeParameters(same_luck_as=-1), "same_luck_as"),
    (lambda: it.ListProvider(USUAL), "choices"),
    (lambda: it.RandomProvider([USUAL], weights=1), "weights"),
    (lambda: it.RandomProvider([USUAL], weights=["1"]), "weight"),
    (lambda: it.Curriculum([USUAL], pass_mark=nan), "pass_mark"),
    (lambda: it.CombinedProvider([it.ConstantProvider(USUAL)]), "Provider"),
    (lambda: it.MultiAgentHook(it.Hook()), "hooks by seat"),
    (lambda: it.DoEveryNSteps(1, lambda context: None), r"\(context, count\)"),
    (lambda: it.log_hooks("logs", {"every": 1}), "LogSettings"),
    (lambda: it.log_hooks(None, it.LogSettings()), "path"),
    (lambda: it.League(MANAGER.agents, it.LeagueSettings()), "manager"),
    (lambda: it.League(MANAGER, {"share": 1}), "LeagueSettings"),
    (lambda: it.League(MANAGER, it.LeagueSettings(), seed=-1), "seed"),
    (lambda: resolve(ENV), "game"),
    (lambda: resolve("tictactoe", files="run.toml"), "files must be a list"),
    (lambda: resolve("tictactoe", files=["a\0"]), "--config"),
    (lambda: resolve("tictactoe", overrides="seed=1"), "overrides must be a list"),
    (lambda: resolve("tictactoe", overrides={"seed": 1}), "overrides must be a list"),
    (lambda: resolve("tictactoe", options=["seed"]), "options"),
    (lambda: resolve("tictactoe", platform=1), "platform"),
    (lambda: it.Experiment("tictactoe"), "resolve"),
    (lambda: it.Experiment(resolve("tictactoe"), "run").run(print), "hook"),
    (lambda: it.Sweep.create("tictactoe", "horizon=2,3"), "vary must be a list"),
    (lambda: it.Sweep.create("tictactoe", [f"horizon=1..{'9' * 400}"], samples=2), "--vary"),
    (lambda: it.Sweep.create("tictactoe", ["agent.discount=-1e308..1e308"], samples=2), "--vary"),
    (lambda: evaluate(game=4), "game"),
    (lambda: evaluate(hooks=it.Hook()), "hooks must be a list"),
    (lambda: evaluate(hooks=[it.MultiAgentHook({2: it.Hook()})]), "seat"),
    (lambda: evaluate(log=1), "--log"),
    (lambda: evaluate(transitions="t" * 300), "too long"),
    (lambda: evaluate(seed=-1), "seed"),
    (lambda: evaluate()["randm"], "'random'"),
    (lambda: it.round_robin(2), "players"),
    (lambda: it.round_robin(["random"], game=ENV), "from 2"),
    (lambda: it.play_episodes(ENV, MANAGER, 2), "manager"),
    (lambda: it.play_episodes(MANAGER, "tictactoe", 2), "env"),
    (lambda: it.play_episodes(MANAGER, ENV, 2, provider=USUAL), "rovider"),
    (lambda: it.grade("random"), "`load`"),
    (lambda: it.grade(MANAGER, 5), "path"),
]


@pytest.mark.parametrize(("call", "words"), CALLS)
def test_one_short_line_names_the_cause_and_nothing_is_written(call, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=words) as caught:
        call()
    assert len(str(caught.value).splitlines()) == 1
    assert len(str(caught.value)) < 300
    assert not list(Path().iterdir())
