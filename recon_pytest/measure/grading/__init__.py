"""Grades an arm's answers against a key, counts the results, and holds them to the gates."""
