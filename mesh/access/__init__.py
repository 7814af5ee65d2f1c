"""Who is calling, and in what role: tokens, sessions, and the rule that ties them together."""
