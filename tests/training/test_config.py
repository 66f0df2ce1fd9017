import json
import os
import re
import runpy
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.agents import MultiAgentManager, RandomAgent, save
from sparring.agents.presets import Preset
from sparring.agents.settings import DQNSettings
from sparring.cli.main import main
from sparring.games import make
from sparring.games.errors import InputError
from sparring.training.config import as_yaml, resolve, resolve_game, resolving
from sparring.training.config.keys import all_keys

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def saved(tmp_path):
    def write(content, name="run.toml"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def with_set(*overrides, **arguments):
    return resolve("connect4", overrides=overrides, **arguments)


def refusal(*overrides, **arguments):
    with pytest.raises(InputError) as caught:
        with_set(*overrides, **arguments)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_each_layer_wins_over_those_before_it(saved):
    first = saved("seed=1\nbatch=1\nhorizon=1\nworkers=1\nthreads=1\n", "first.toml")
    second = saved(
        "platforms: {hpc: {seed: 3, batch: 3, horizon: 3}, local: {workers: 9}}\n"
        "seed: 2\nbatch: 2\nhorizon: 2\nworkers: 2\n",
        "second.yaml",
    )
    found = with_set(
        "seed=4", "batch=4", files=[first, second], platform="hpc", options={"seed": 5}
    )
    assert (found.threads, found.workers, found.horizon, found.batch, found.seed) == (1, 2, 3, 4, 5)
    assert with_set(files=[second]).seed == 2


def test_the_preset_sees_the_final_game_and_limits_but_lies_under_them(saved, monkeypatch):
    def preset(game, budget, *_, **__):
        agent = DQNSettings().updated({"discount": 0.5, "learning_rate": 0.5})
        return Preset(agent, batch=round(budget) + game.rows, share_network=False)

    monkeypatch.setattr(resolving, "preset", preset)
    file = saved("agent.discount = 0.25\nlimits.seconds = 1\n")
    found = with_set("game.rows=5", files=[file], options={"seconds": 200, "threads": 1})
    assert (found.batch, found.sharing) == (205, "none")
    assert (found.agent.discount, found.agent.learning_rate) == (0.25, 0.5)


def test_a_minute_is_the_limit_only_when_there_is_no_other():
    assert with_set().limits.seconds == 60
    assert with_set(options={"steps": 10, "seconds": None}).limits.seconds is None


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs CPU affinity")
def test_threads_default_to_the_cores_allowed():
    assert with_set().threads == len(os.sched_getaffinity(0))


def test_debug_means_one_process():
    assert with_set("workers=4", options={"debug": False}).workers == 4
    assert with_set("workers=4", options={"debug": True}).workers == 1


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("agent.learning_rate=1e-3", 0.001),
        ("agent.learning_rate=1E-3", 0.001),
        ("agent.learning_rate = .5 ", 0.5),
        ("limits.steps=1_000", 1000),
        ("limits.steps=2.5e6", 2_500_000),
        ("seed=010", 10),
        ("game.rows=5.0", 5),
        ("game.rows='5'", 5),
        ("seed=9007199254740993", 2**53 + 1),
        ("debug=True", True),
        ("debug=yes", True),
        ("log.tensorboard=FALSE", False),
        ("log.tensorboard=off", False),
        ("log.tensorboard=0", False),
        ("horizon=None", None),
        ("horizon=null", None),
        ("sharing=none", "none"),
        ("sharing=None", "none"),
        ("agent.network.hidden=[64, 32]", (64, 32)),
        ("agent.network.hidden=(64,32)", (64, 32)),
        ("agent.network.hidden=64,32", (64, 32)),
        ("agent.network.hidden=64", (64,)),
        ("evaluation.against=random, minimax:4", ("random", "minimax:4")),
        ("evaluation.against=[mcts:100,'random']", ("mcts:100", "random")),
        ("name=007", "007"),
        ("name=1.10", "1.10"),
        ("name=no", "no"),
        ("name=lr=3 #2: café", "lr=3 #2: café"),
        ("name='null'", "null"),
    ],
)
def test_values_as_people_type_them(override, expected):
    value = attrgetter(override.partition("=")[0].strip())(with_set(override))
    assert value == expected
    assert type(value) is type(expected)


TOML = 'name = "é"\n\n[agent]  # the learner\nlearning_rate = 1e-3\n[seats.1]\nkind = "random"\n'
YAML = "name: é\n\nagent:  # the learner\n  learning_rate: 1e-3\nseats:\n  1:\n    kind: random\n"
JSON = json.dumps(
    {"name": "é", "agent": {"learning_rate": 1e-3}, "seats": {"1": "random"}}, indent="\t"
)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (TOML, "run.toml"),
        (TOML, "RUN.TOML"),
        (TOML, "run.toml.txt"),
        (TOML.replace("\n", "\r\n").encode("utf-8-sig"), "run.toml"),
        (YAML, "run.yml"),
        (YAML, "run.toml"),
        (YAML.replace("\n", "\r\n").encode("utf-16"), "run.yaml"),
        (f"---\n# A title\n{YAML}limits:\nplatforms:\n...\n", "run.yaml"),
        ("name: é\nagent.learning_rate: 0.001\nseats.1: random", "run.yaml"),
        ("<<: {name: é, seed: 1}\nseed: 0\nagent: {learning_rate: .001}\nseats.1: random", "a.yml"),
        (JSON, "run.json"),
    ],
)
def test_files_as_people_save_them(saved, content, name):
    clean = with_set("name=é", "agent.learning_rate=0.001", "seats.1.kind=random")
    assert with_set(files=[saved(content, name)]) == clean


@pytest.mark.parametrize("name", ["run.toml", "run.yaml"])
def test_a_file_of_comments_changes_nothing(saved, name):
    assert with_set(files=[saved("# seed = 1\n", name)]) == with_set()


def test_seats_may_be_a_list(saved):
    found = with_set(files=[saved("[[seats]]\ntrain = false\n[[seats]]\nkind = 'random'\n")])
    assert [(seat.kind, seat.trains) for seat in found.seats.values()] == [
        ("dqn", False),
        ("random", False),
    ]


def doubling(item):
    return "a0: &a0 {seed: 1}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {item.replace('X', f'*a{n}')}\n" for n in range(30)
    )


@pytest.mark.parametrize(
    ("content", "name", "words"),
    [
        ("[agent]\nlerning_rate = 1", "a.toml", "'agent.lerning_rate'.*'agent.learning_rate'"),
        ("seed: 1\nagent:\n  discont: 1", "a.yaml", "line 3.*'agent.discount'"),
        ("[platforms.hpc]\nthread = 4", "a.toml", "line 2.*'platforms.hpc.threads'"),
        ("seed = 1\r\n[ agent ]\r\n\r\n'discount' = 7", "a.toml", "line 4: agent.discount"),
        ("agent.anneal = 1\nagent.network = {hiden = 3}", "a.toml", "line 2.*network.hidden"),
        ("[[seats]]\nkind='dqn'\n[[seats]]\nkind='randm'", "a.toml", "line 4: seats.1.*'random'"),
        ("[[seats]]\n[[seats]]\n[seats.explorer]\nend=2", "a.toml", "line 4: seats.1.explorer"),
        ("[game]\nrows = 5\nhorizon = 9", "a.toml", "line 3.*Did you mean 'horizon'"),
        ("[game]\nrows = 5\nwidth = 9", "a.toml", "line 3: game.width"),
        ("seed: 1\nbatch: 0", "a.yaml", "line 2: batch"),
        ("seed: 1\nseed: 2", "a.yaml", "line 2.*twice"),
        ('{"seed": 1, "seed": 2}', "a.json", "'seed' is given twice"),
        ('{"game": {"rows": 5.5}}', "a.json", "game.rows"),
        ("seed = 1\nname = oops\n", "a.toml", "line 2"),
        ("agent:\n\tdiscount: 1", "a.yaml", "line 2"),
        ("limits.seconds: 1:30", "a.yaml", "limits.seconds"),
        ("seed: 1\nname: é".encode("latin-1"), "a.yaml", "line 2.*UTF-8"),
        ("- seed", "a.yaml", "keys with values"),
        ("game: tictactoe", "a.yaml", "tictactoe, not connect4"),
        ("game: {row: 5}", "a.yaml", "'rows'"),
        ("seed: !!python/object/apply:os.getpid []", "a.yaml", "line 1"),
        pytest.param("#" * 1_000_001, "a.toml", "too large", id="large"),
        pytest.param("seed = " + "[" * 5000, "a.toml", "deep", id="deep"),
        pytest.param("seed: &a [*a]", "a.yaml", "deep", id="endless"),
        pytest.param(doubling("[X, X]"), "a.yaml", "50,000", id="aliases"),
        pytest.param(doubling("{<<: [X, X]}"), "a.yaml", "(50,000|a0)", id="merges"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(saved, content, name, words):
    assert re.search(f"{name}.*{words}", refusal(files=[saved(content, name)]))


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in tmp_path / "missing.toml", tmp_path:
        assert str(path) in refusal(files=[path])


@pytest.mark.parametrize(
    ("typed", "real"),
    [
        ("learning_rate", "agent.learning_rate"),
        ("agent.lr", "agent.learning_rate"),
        ("agnet.discount", "agent.discount"),
        ("Agent.Learning-Rate", "agent.learning_rate"),
        ("steps", "limits.steps"),
        ("rows", "game.rows"),
        ("limits.horizon", "horizon"),
        ("seats.1.explorer.ned", "seats.1.explorer.end"),
        ("seats.01.kind", "seats.1.kind"),
        ("seats.player_1.kind", "seats.1.kind"),
        ("platform.hpc.threads", "platforms.hpc.threads"),
        ("train.seconds", "limits.seconds"),
        ("max_steps", "limits.steps"),
        ("agent.gamma", "agent.discount"),
        ("epsilon", "agent.explorer"),
    ],
)
def test_an_unknown_key_names_the_nearest(typed, real):
    assert refusal(f"{typed}=1") == f"--set: unknown setting {typed!r}. Did you mean {real!r}?"


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["seed"], "KEY=VALUE"),
        (["seed=true"], "seed"),
        (["limits.steps=1.5"], "limits.steps"),
        (["limits.steps=250.000"], "without separators"),
        (["limits.steps=250,000"], "without separators"),
        (["platforms.hpc.name=\udcff"], "aren't text"),
        (["guests.\udcff=random"], "aren't text"),
        (["seats=[" + "random," * 300 + "]"], "seats 0 to 1"),
        (["limits.seconds=inf"], "limits.seconds"),
        (["agent=3"], "agent: is a section"),
        (["game.horizon=3"], "game.horizon"),
        (["game.rows=99"], "game.rows"),
        (["seats.2=random"], "seats 0 to 1"),
        (["seats.1=DQN"], "Did you mean 'dqn'"),
        (["seats.1=minimax"], "seats.1.kind: Write minimax:DEPTH"),
        (["seats.1={kind: random, train: true}"], "can't train"),
        (["guests.easy=randm"], "guests.easy: Unknown agent"),
        (["seats.1.explorer.end=2"], "seats.1.explorer.end"),
        (["seats.1=random", "seats.1.discount=1"], "only a dqn seat"),
        (["sharing=agent", "seats.1.explorer.end=1"], "share an agent"),
        (["limits.target.metric=variety"], "limits.target.value"),
        (["limits.target={metric: score/randon, value: 1}"], "Did you mean 'score/random'"),
        (["limits.target={metric: seat_1/loss, value: 1}", "seats.1=random"], "Unknown metric"),
        (["limits.target={metric: variety, value: 1}", "log.enabled=no"], "log.enabled"),
        (["limits.plateau={metric: variety, patience: 9}", "log.every=10"], "patience"),
        (["provider={kind: constant, choices: [{}, {}]}"], "one choice"),
        (["provider={kind: random, choices: [{}], weights: [1, 2]}"], "weights"),
        (["provider={kind: list, choices: [{opening: [7]}]}"], "illegal"),
        (["provider={kind: list, choices: [{opening: [0,1,0,1,0,1,0]}]}"], "ends the game"),
        (["provider={kind: curriculum, choices: [{}], pupil: 2}"], "seats 0 to 1"),
        (["guests.easy=random", "seats.0.provider={kind: list, choices: {guest: esy}}"], "'easy'"),
        (["seats.0={kind: random, provider: {kind: list, choices: {epsilon: 1}}}"], "trains"),
    ],
)
def test_bad_values_are_refused_with_the_cause(overrides, words):
    assert words in refusal(*overrides)


def test_a_bad_flag_or_platform_is_named(saved):
    assert refusal(options={"steps": 0}).startswith("--steps")
    assert "platforms.hpc" in refusal(platform="hpc")
    assert "Did you mean 'hpc'" in refusal(files=[saved("[platforms.hpc]")], platform="hcp")


@pytest.mark.parametrize(
    ("metric", "needs"),
    [
        ("seat_0/temperature", "agent.explorer.kind=softmax"),
        ("seat_1/temperature", "seats.1.explorer.kind=softmax"),
        ("league/past_0", "league.share=0.5"),
    ],
)
def test_a_target_may_be_any_curve_that_the_run_has(metric, needs):
    target = f"limits.target={{metric: {metric}, value: 1}}"
    assert with_set(target, needs).limits.target.metric == metric
    assert "Unknown metric" in refusal(target, "agent.explorer.kind=epsilon-greedy")


def test_a_plateau_gets_evaluations_within_its_patience():
    found = with_set("limits.plateau={metric: score/random, patience: 1000}")
    assert found.log.evaluate_every == 250


def test_resolve_game(saved):
    file = saved("game.columns = 6\nseed = 3")
    game = resolve_game("connect4", files=[file], overrides=["game.rows=5"])
    assert game.observation_shape() == (5, 6, 2)
    assert resolve_game(None, overrides=["seed=3"]) is None
    assert resolve(make("connect4", rows=4).game).game.options["rows"] == 4
    with pytest.raises(InputError, match="Name a game"):
        resolve_game(None, files=[file])


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_the_printed_settings_resolve_to_themselves(saved, capsys, flags):
    overrides = [
        "game.rows=5",
        "agent.learning_rate=1e-5",
        "seats.1.network.hidden=8",
        "seats.1.provider={kind: curriculum, choices: [{guest: '1'}, {}]}",
        "guests.1=minimax:2",
        "platforms.hpc.threads=8",
    ]
    arguments = [word for override in overrides for word in ("--set", override)]
    assert main(["config", "connect4", "--steps", "99", *arguments, *flags]) == 0
    printed = capsys.readouterr().out
    assert yaml.safe_load(printed)["limits"]["steps"] == 99
    assert resolve(files=[saved(printed, "a.yaml")]) == with_set(*overrides, options={"steps": 99})


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(["null", "~", "1e3", "none", "<<", " a", "a: b"]) | st.text(min_size=1))
def test_any_name_survives_printing(tmp_path_factory, name):
    path = tmp_path_factory.getbasetemp() / "named.yaml"
    path.write_text(as_yaml(with_set(options={"name": name})))
    assert resolve(files=[path]).name == name


SOME_SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "seed": st.integers(0, 2**63 - 1),
        "name": st.text(
            st.characters(categories=["L", "N", "P", "Zs"], max_codepoint=0xFFFF), min_size=1
        ),
        "limits.seconds": st.floats(1e-9, 1e9),
        "agent.discount": st.floats(0.01, 1),
        "agent.symmetries": st.booleans(),
        "agent.network.hidden": st.lists(st.integers(1, 4096), min_size=1, max_size=3),
        "log.opponents": st.lists(st.sampled_from(["random", "mcts:10"]), max_size=2),
    },
)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(SOME_SETTINGS)
def test_every_way_of_giving_a_value_means_the_same(tmp_path_factory, values):
    literals = {key: json.dumps(value) for key, value in values.items()}
    typed = with_set(*(f"{key}={text}" for key, text in literals.items()))
    for key, value in values.items():
        assert attrgetter(key)(typed) == (tuple(value) if isinstance(value, list) else value)
    for name, text in {
        "a.toml": "".join(f"{key} = {text}\n" for key, text in literals.items()),
        "a.yaml": "".join(f"{key}: {text}\n" for key, text in literals.items()),
        "a.json": json.dumps(values),
    }.items():
        (path := tmp_path_factory.getbasetemp() / name).write_text(text)
        assert with_set(files=[path]) == typed


KEYS = [".".join(key).replace("N", "1") for key, _ in all_keys()]
WORDS = ["", "null", "0", "-1", "1.5", "nan", "1e999", "true", "x", "random", "'", "\0", "\udcff"]
VALUES = st.recursive(
    st.sampled_from(WORDS),
    lambda inner: inner.map("[{}]".format) | inner.map("{{kind: {}}}".format),
    max_leaves=3,
)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(KEYS), VALUES)
def test_any_value_is_refused_in_a_line_or_can_be_stored(tmp_path_factory, key, value):
    try:
        config = with_set(f"{key}={value}")
    except InputError as error:
        (_,) = str(error).splitlines()
        return
    (path := tmp_path_factory.getbasetemp() / "config.json").write_text(config.model_dump_json())
    assert resolve(files=[path]) == config


def test_the_config_command_does_without_torch():
    script = (
        "import sys; from sparring.cli.main import main; "
        "sys.exit(main(['config', 'connect4']) or 'torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_a_resume_keeps_the_stored_settings_until_it_is_given_new_limits(saved):
    old = with_set("batch=7", options={"seconds": 5, "episodes": 9, "threads": 3, "debug": True})
    assert resolve(stored=saved(old.model_dump_json(), "a.json")) == old.updated({"debug": False})
    longer = resolve(
        "connect4", stored=saved(old.model_dump_json(), "a.json"), options={"steps": 100}
    )
    assert (longer.limits.seconds, longer.limits.episodes, longer.limits.steps) == (None, None, 100)
    assert (longer.batch, longer.threads) == (7, 3)


def test_a_setting_that_is_newer_than_a_run_gets_its_default_and_not_the_presets(saved):
    stored = saved(with_set().model_dump_json(exclude={"batch"}), "a.json")
    assert resolve(stored=stored).batch == 1 != with_set().batch


@pytest.mark.parametrize("key", ["seats.1.kind", "guests.mine"])
def test_stored_settings_need_a_module_named_again(saved, key):
    old = with_set(f"{key}=mine:make", "seats.0=minimax:2")
    with pytest.raises(InputError, match=f"--set {key}=mine:make"):
        resolve(stored=saved(old.model_dump_json(), "a.json"))
    assert (
        resolve(stored=saved(old.model_dump_json(), "a.json"), overrides=[f"{key}=mine:make"])
        == old
    )


def test_latest_is_pinned_to_the_run_that_it_means_now(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(MultiAgentManager([RandomAgent(make("connect4"))] * 2), "runs/old")
    found = with_set("seats.1=latest", "log.opponents=random,latest", "name=latest")
    old = str(Path("runs/old").resolve())
    assert (found.seat(1).kind, found.log.opponents, found.name) == (old, ("random", old), "latest")


def test_local_and_ray_need_no_file_and_a_profile_adds_to_them():
    assert not resolve("connect4", platform="local").has_actors
    assert resolve("connect4", platform="ray").has_actors
    assert not resolve("connect4", platform="ray", options={"debug": True}).has_actors
    own = with_set("platforms.ray.workers=5", platform="ray")
    assert (own.cluster.kind, own.workers) == ("ray", 5)


def test_a_run_folder_cannot_choose_the_cluster_to_join(saved):
    stored = saved(as_yaml(with_set("cluster.address=127.0.0.1:1", platform="ray")), "a.yaml")
    with pytest.raises(InputError, match="which a run folder can't choose"):
        resolve(stored=stored)
    assert dict(resolve(stored=stored, platform="ray").cluster) == {"kind": "ray", "address": None}
    assert resolve(stored=stored, platform="local").cluster.kind == "local"


def test_a_stored_platform_cannot_bring_in_a_module(saved):
    old = with_set("platforms.hpc.seats.1=mine:make")
    found = resolve(
        stored=saved(old.model_dump_json(), "a.json"),
        overrides=["platforms.hpc.seed=1"],
        platform="hpc",
    )
    assert found.seat(1).kind == "dqn"


def test_every_setting_is_documented():
    assert [key for key, field in all_keys() if not field.description] == []


def test_the_reference_is_current():
    page = runpy.run_path(str(DOCS / "settings_reference.py"))["current_page"]()
    assert (DOCS / "settings.md").read_text("utf-8") == page, "run docs/settings_reference.py"


def test_the_guides_samples_work(saved):
    samples = re.findall(
        r"```(toml|yaml|python)\n(.*?)```", (DOCS / "settings.md").read_text(), re.S
    )
    assert len(samples) >= 5
    for language, text in samples:
        if language == "python":
            exec(text, {})
        else:
            assert resolve(files=[saved(text, f"sample.{language}")]) != with_set()
