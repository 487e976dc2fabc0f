"""Reviews and their records, as text, JSON, CSV and HTML."""
