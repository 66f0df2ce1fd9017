"""More processes and machines: workers, local or on Ray, and self-play on them."""
