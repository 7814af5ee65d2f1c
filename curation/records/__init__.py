"""A meeting's report and signed record, and the checks that verify them."""
