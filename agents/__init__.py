"""Being a juror: sitting a meeting, and voting and arguing through a chat model."""
