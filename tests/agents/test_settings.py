import pytest

from sparring.agents.settings import DQNSettings
from sparring.games import InputError
from sparring.training import LeagueSettings


@pytest.mark.parametrize("build", [DQNSettings, lambda **changes: DQNSettings().updated(changes)])
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"discount": float("nan")}, "discount: Input should be"),
        ({"network": {"hidden": [0]}}, "network.hidden.0: Input should be greater"),
        ({"explorer": {"schedule": "exponential", "end": 0}}, "explorer: an exponential schedule"),
        ({"warm_up": 10, "buffer_size": 5}, "more than buffer_size"),
        ({"discuont": 1}, "discuont"),
    ],
)
def test_a_bad_setting_gets_one_line_that_names_it(build, changes, cause):
    with pytest.raises(InputError, match=cause) as raised:
        build(**changes)
    assert "\n" not in str(raised.value)


def test_every_record_of_settings_is_checked_alike():
    with pytest.raises(InputError, match="share"):
        LeagueSettings(share=2)
