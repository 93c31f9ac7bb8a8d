"""From pictures of a hologram back to what it shows."""
