"""Reading, exporting and checking what juries have decided."""
