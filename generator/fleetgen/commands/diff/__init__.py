"""`fleetgen diff`: the fields that a policy changes against a git ref, and the consequences."""
