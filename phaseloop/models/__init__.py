"""Models of a table, from the panel's phase to the camera's picture, and their training."""
