"""Rules and validators."""
