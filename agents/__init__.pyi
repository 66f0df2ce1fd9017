from .agent import Agent as Agent
from .random_agent import RandomAgent as RandomAgent
