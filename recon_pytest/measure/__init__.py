"""Measuring an arm on labelled sets. Nothing here imports `review`."""
