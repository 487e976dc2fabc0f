"""Finds the tables, the labelled details and the other text on the pages of a PDF."""
