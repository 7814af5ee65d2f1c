"""What a memory holds and how it can change, in terms that every layout shares."""
