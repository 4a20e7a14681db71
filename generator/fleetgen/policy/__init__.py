"""The policy format: its models, includes and merge rule."""
