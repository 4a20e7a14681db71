"""Views of a compiled fleet for the people who review and run it."""
