"""The rules of this integration. The registry imports each module, which registers its own."""
