"""The live loop: sources, pacing, telemetry and the operator's preview."""
