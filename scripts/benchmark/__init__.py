"""fedfault's speed and memory, measured beside its peers. docs/speed.md has the method and the figures."""
