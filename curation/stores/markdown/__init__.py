"""Memories kept as a Markdown file, or as a folder of them."""
