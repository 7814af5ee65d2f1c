"""Using a memory rather than curating it: search, focus, new notes and comparison."""
