"""The memory file: JSON lines of entities and relations, edited in place byte by byte."""
