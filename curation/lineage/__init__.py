"""What earlier changes left behind: absorbed statements, ratified names, and dependencies."""
