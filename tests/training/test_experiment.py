import json
import signal

import numpy as np
import pytest
import torch
from run_helpers import contents, curves, last_checkpoint, weights
from threadpoolctl import threadpool_info

from sparring.agents import load, save
from sparring.agents.run_folders import RunFolder
from sparring.games import Env, InputError
from sparring.training import (
    BatchHook,
    Experiment,
    StepsPerEpisode,
    TotalRewardPerEpisode,
    log_hooks,
    run,
)
from sparring.training.config import build_env, build_manager, build_stop, resolve

TINY = [
    "threads=1",
    "batch=32",
    "agent={warm_up: 40, batch_size: 32, buffer_size: 300, replay_ratio: 1}",
    "log={every: 100, evaluate_every: 500, episodes: 10, grade: false, opponents: [random]}",
]
STEPS = "limits.steps=1200"


def tiny(*overrides):
    return resolve("tictactoe", overrides=[*TINY, *overrides])


class At(BatchHook):
    """Does something once, at the first step from `steps` on."""

    def __init__(self, steps, action):
        self.steps, self.action = steps, action

    def post_act(self, context, step):
        if self.action and context.counters.steps >= self.steps:
            action, self.action = self.action, None
            action()


def interrupt(experiment, steps, *hooks, number=signal.SIGINT):
    with pytest.raises(KeyboardInterrupt):
        experiment.run(*hooks, At(steps, lambda: signal.raise_signal(number)))


def crash(experiment, steps):
    with pytest.raises(ZeroDivisionError):
        experiment.run(At(steps, lambda: 1 / 0))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """An uninterrupted run."""
    folder = tmp_path_factory.mktemp("whole")
    Experiment(tiny(STEPS), folder).run()
    return folder


@pytest.mark.parametrize(
    "overrides",
    [
        [STEPS],
        ["limits.episodes=180", "agent.estimator=textbook", "sharing=none", "horizon=6"],
        [STEPS, "threads=2"],
        [
            STEPS,
            "guests={weak: random, strong: 'minimax:2'}",
            "seats.1.provider={kind: curriculum, episodes: 20, pass_mark: -1, "
            "choices: [{guest: weak}, {guest: strong}, {epsilon: 0.5}]}",
            "provider={kind: random, choices: [{opening: [4]}, {opening: [0, 1]}]}",
        ],
    ],
    ids=["usual", "textbook", "two threads", "providers"],
)
def test_a_resumed_run_equals_an_uninterrupted_one(tmp_path, overrides):
    config, whole, pieces = tiny(*overrides), tmp_path / "whole", tmp_path / "pieces"
    returns = [TotalRewardPerEpisode() for _ in range(4)]
    Experiment(config, whole).run(returns[0])
    interrupt(Experiment(config, pieces), 250, returns[1])
    interrupt(Experiment.resume(pieces), 700, returns[2], number=signal.SIGTERM)
    assert weights(pieces) != weights(whole)
    Experiment.resume(pieces).run(returns[3])
    assert weights(pieces) == weights(whole)
    assert curves(pieces) == curves(whole)
    assert returns[3].values == returns[0].values != []


def test_a_resume_starts_with_the_steps_buffer_and_epsilon_that_were_saved(tmp_path):
    """Starting all over again would end with the same weights too."""

    class Look(BatchHook):
        def pre_experiment(self, context):
            agent = context.manager.agents[0]
            seen.append((context.counters.steps, len(agent.buffer), agent.explorer.epsilon))

        def post_act(self, context, step):
            self.pre_experiment(context)

    seen = []
    interrupt(Experiment(tiny(STEPS, "agent.explorer.start=1"), tmp_path), 400, Look())
    first, *_, saved = seen
    seen.clear()
    interrupt(Experiment.resume(tmp_path), 0, Look())
    assert seen[0] == saved
    assert all(then != now for then, now in zip(first, saved, strict=True))


def test_a_crash_loses_only_what_followed_the_last_checkpoint(tmp_path, whole):
    crash(Experiment(tiny(STEPS), tmp_path), 300)  # before any checkpoint
    interrupt(Experiment.resume(tmp_path), 400)
    crash(Experiment.resume(tmp_path), 900)
    Experiment.resume(tmp_path).run()
    assert weights(tmp_path) == weights(whole)
    assert curves(tmp_path) == curves(whole)


def test_the_latest_run_to_resume_may_have_no_checkpoint_yet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    interrupt(Experiment(tiny(STEPS), "runs/older"), 100)
    crash(Experiment(tiny(STEPS), "runs/newer"), 100)
    assert Experiment.resume("latest").folder.path.name == "newer"
    interrupt(Experiment.resume("runs/older"), 200)
    assert Experiment.resume("latest").folder.path.name == "older"


def test_an_interrupt_on_the_last_step_still_gets_its_ending(tmp_path, whole):
    interrupt(Experiment(tiny(STEPS), tmp_path), 1200)
    assert not Experiment.resume(tmp_path).run().was_over
    assert curves(tmp_path) == curves(whole)


def test_hooks_and_the_rehearsal_leave_the_weights_alone(tmp_path, whole):
    config = tiny(STEPS)
    env = build_env(config)
    manager = build_manager(config, env)
    run(manager, env, build_stop(config))
    save(manager, tmp_path / "bare")
    Experiment(tiny(STEPS, "checkpoints.seconds=1e-9"), tmp_path / "saving").run()
    Experiment(tiny(STEPS, "seed=1"), tmp_path / "other").run()
    assert weights(whole) == weights(tmp_path / "bare") == weights(tmp_path / "saving")
    assert weights(whole) != weights(tmp_path / "other")


@pytest.mark.parametrize(
    ("setting", "count"), [("keep=2", 2), ("keep=5", 5), ("periodic=false", 1)]
)
def test_how_many_checkpoints_are_kept(tmp_path, monkeypatch, setting, count):
    monkeypatch.setattr("sparring.training.hooks.checkpoints.SHARE_SAVING", float("inf"))
    config = tiny("limits.steps=400", "checkpoints.seconds=1e-9", f"checkpoints.{setting}")
    Experiment(config, tmp_path).run()
    assert len(list((tmp_path / "checkpoints").iterdir())) == count


def test_the_jobs_of_a_runs_ending_are_timed_on_the_way(tmp_path, monkeypatch):
    class Look(BatchHook):
        def post_act(self, context, step):
            jobs.update(context.ending)

    jobs = set()
    monkeypatch.setattr("sparring.training.trainer.SECONDS_A_CONTEST", 1e-9)
    often = "checkpoints={seconds: 1e-9, contests: 2, contest_episodes: 10}"
    Experiment(tiny("limits.steps=600", often), tmp_path).run(Look())
    assert jobs == {"evaluation", "contest", "saving"}


def test_a_finished_run_is_left_alone_until_its_limit_is_raised(tmp_path):
    first = Experiment(tiny("limits.episodes=50"), tmp_path).run()
    before = contents(tmp_path)
    for options in {}, {"episodes": 20}:
        again = Experiment.resume(tmp_path, options=options).run()
        assert (again.was_over, again.counters) == (True, first.counters)
    assert contents(tmp_path) == before

    interrupt(Experiment.resume(tmp_path, options={"episodes": 150}), first.counters.steps + 1)
    assert Experiment.resume(tmp_path).run().counters.episodes == 150


@pytest.mark.parametrize("fault", ["damaged", "newer format"])
def test_resume_says_why_it_uses_the_checkpoint_before(tmp_path, whole, caplog, fault):
    interrupt(Experiment(tiny(STEPS), tmp_path), 300)
    interrupt(Experiment.resume(tmp_path), 700)
    name = "run.safetensors" if fault == "damaged" else "checkpoint.json"
    (last_checkpoint(tmp_path).path / name).write_text('{"format": 99}')
    Experiment.resume(tmp_path).run()
    assert fault in caplog.text
    assert (weights(tmp_path), curves(tmp_path)) == (weights(whole), curves(whole))
    assert [path.name for path in RunFolder(tmp_path).checkpoints()] == ["000001", "000002"]
    assert len(list(tmp_path.glob("checkpoints/000002-unreadable-*"))) == 1


def test_a_run_with_no_good_checkpoint_is_not_started_afresh(tmp_path):
    interrupt(Experiment(tiny(STEPS), tmp_path), 300)
    (last_checkpoint(tmp_path).path / "weights.json").unlink()
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"damaged: weights\.json is missing"):
        Experiment.resume(tmp_path).run()
    assert contents(tmp_path) == before


def test_a_run_in_progress_refuses_other_writers(tmp_path):
    refused = []

    def intrude():
        for other in Experiment.resume(tmp_path), Experiment(tiny(STEPS), tmp_path):
            with pytest.raises(InputError, match="in use"):
                other.run()
            refused.append(other)

    Experiment(tiny("limits.steps=100"), tmp_path).run(At(1, intrude))
    assert len(refused) == 2


def test_nothing_else_writes_into_a_run(whole):
    config = tiny(STEPS)
    with pytest.raises(InputError, match="holds a run"):
        save(build_manager(config, build_env(config)), whole)
    with pytest.raises(InputError, match="holds a run"):
        log_hooks(whole, config.log)


def test_resume_needs_the_same_hooks(tmp_path):
    interrupt(Experiment(tiny(STEPS), tmp_path), 100, TotalRewardPerEpisode())
    for hooks in [], [StepsPerEpisode()]:
        with pytest.raises(InputError, match=r"saved with the hooks .*TotalRewardPerEpisode"):
            Experiment.resume(tmp_path).run(*hooks)


def test_debug_checks_each_step_and_can_be_asked_for_on_a_resume(tmp_path, monkeypatch):
    interrupt(Experiment(tiny(STEPS), tmp_path), 100)
    monkeypatch.setattr(Env, "observe", lambda env, seat: np.full(env.batch, np.nan))
    with pytest.raises(AssertionError, match="isn't finite"):
        Experiment.resume(tmp_path, options={"debug": True}).run()


def test_the_thread_count_holds_during_the_run_and_its_resume_only(tmp_path):
    class Look(BatchHook):
        def pre_experiment(self, context):
            blas = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
            seen.append((torch.get_num_threads(), max(blas, default=1) <= 3))
            raise KeyboardInterrupt

    seen, before = [], (torch.get_num_threads(), signal.getsignal(signal.SIGTERM))
    with pytest.raises(KeyboardInterrupt):
        Experiment(tiny(STEPS, "threads=6"), tmp_path).run(Look())
    with pytest.raises(KeyboardInterrupt):
        Experiment.resume(tmp_path).run(Look())
    assert seen == [(3, True)] * 2  # for playing, and as many for learning
    assert (torch.get_num_threads(), signal.getsignal(signal.SIGTERM)) == before


def test_a_run_folder_says_what_made_it(whole):
    assert resolve(files=[whole / "config.json"]) == tiny(STEPS)
    assert json.loads((whole / "versions.json").read_text())["torch"].startswith(
        torch.__version__.partition("+")[0]
    )


def test_a_run_that_forgets_still_plays_its_best(tmp_path, monkeypatch):
    class Forget(BatchHook):
        def post_act(self, context, step):
            if context.counters.progress >= 1:
                for agent in context.manager.agents:
                    for parameter in agent.network.parameters():
                        parameter.data.zero_()

    monkeypatch.setattr("sparring.training.trainer.SECONDS_A_CONTEST", 1e-9)
    config = tiny("limits.steps=5000", "checkpoints.contests=2", "log.enabled=false")
    trained = Experiment(config, tmp_path).run(Forget())

    def is_blank(agent):
        return not any(parameter.any() for parameter in agent.network.parameters())

    assert 2500 <= trained.best_steps < 2600
    assert not is_blank(trained.agent.agents[0])
    assert not is_blank(load(tmp_path, seat=0))
    assert is_blank(load(tmp_path, seat=0, checkpoint="latest"))
    assert is_blank(load(last_checkpoint(tmp_path).path, seat=0))
    assert Experiment.resume(tmp_path).run().best_steps == trained.best_steps
