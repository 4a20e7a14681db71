"""The skeleton and comments of every file that fleetgen writes."""
