"""Trying a juror before it is seated."""
