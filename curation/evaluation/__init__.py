"""Scoring a jury against labelled pairs of statements."""
