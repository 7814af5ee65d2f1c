"""From a docket to a write: the plan, decisions, their history, and people's rulings."""
