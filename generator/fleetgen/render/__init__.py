"""One module per target, each filling templates into files in memory."""
