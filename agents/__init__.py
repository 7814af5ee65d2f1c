"""Being a juror: taking part in a meeting, and voting and arguing through a chat model."""
