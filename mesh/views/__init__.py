"""Meetings and decisions as callers see them: live, explained, counted and exported."""
