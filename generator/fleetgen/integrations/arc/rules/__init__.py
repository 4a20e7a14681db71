"""ARC's lint rules. The registry imports each module, and the import registers that module's rules."""
