"""`sparring config`: the settings that a run would use."""

from .options import AsJson, ConfigFiles, Debug, Overrides, Platform
from .output import print_json
from .train_options import Device, Episodes, GameName, Seconds, Seed, Steps, Threads, Workers


def config(
    game: GameName = None,
    seconds: Seconds = None,
    steps: Steps = None,
    episodes: Episodes = None,
    seed: Seed = None,
    threads: Threads = None,
    workers: Workers = None,
    device: Device = None,
    files: ConfigFiles = None,
    overrides: Overrides = None,
    platform: Platform = None,
    as_json: AsJson = False,
    debug: Debug = False,
) -> None:
    """Print every setting that train would use, as YAML that --config takes back.

    Example: sparring config connect4 --steps 500000 --set game.rows=5 > small.yaml
    """
    from ..training.config import as_yaml, resolve

    flags = {"seconds": seconds, "steps": steps, "episodes": episodes, "seed": seed}
    options = flags | {"threads": threads, "workers": workers, "device": device, "debug": debug}
    resolved = resolve(game, files=files, overrides=overrides, platform=platform, options=options)
    if as_json:
        print_json(resolved.model_dump(mode="json"))
    else:
        print(as_yaml(resolved), end="")
