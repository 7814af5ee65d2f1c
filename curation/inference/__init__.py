"""Downloading local models, and embedding text with one."""
