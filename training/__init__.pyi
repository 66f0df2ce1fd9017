from .hooks import BatchHook as BatchHook
from .hooks import MultiAgentHook as MultiAgentHook
from .loop import run as run
from .providers import EpisodeParameters as EpisodeParameters
from .providers import Provider as Provider
from .stops import StopAfterNEpisodes as StopAfterNEpisodes
from .stops import StopAfterNSeconds as StopAfterNSeconds
from .stops import StopAfterNSteps as StopAfterNSteps
