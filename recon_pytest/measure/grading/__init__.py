"""Trials, outcomes, scorecards, gates, comparisons and the key gate."""
