"""What a policy changes against a git ref: fields, and their consequences."""
