"""Tools for setting up and measuring an optical table."""
