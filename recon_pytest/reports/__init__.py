"""Scorecards and reviews, as text, JSON, Markdown, CSV and HTML."""
