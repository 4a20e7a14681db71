"""Turns a placed cluster into files in memory, and writes the files to the output folder."""
