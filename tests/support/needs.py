import os

import pytest


def need(present, name):
    """Skips the test if a tool is missing. In CI, which installs them all, it fails."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}")
