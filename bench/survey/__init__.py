"""The survey of sizes and interfaces: `python -m bench.survey`."""
