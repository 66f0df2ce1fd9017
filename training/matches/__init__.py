"""Games between fixed agents: evaluations and tournaments, and what their results say."""
