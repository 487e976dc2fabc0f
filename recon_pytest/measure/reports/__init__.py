"""Scorecards, comparisons and the verdict, as text, JSON, Markdown, CSV and HTML."""
