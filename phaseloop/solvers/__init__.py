"""From a target to the phase that shows it."""
