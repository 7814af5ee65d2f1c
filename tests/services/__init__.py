"""Real servers and peer programs for the tests and benchmarks, started without Docker."""
