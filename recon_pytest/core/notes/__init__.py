"""Reading notes: claims, their checks, templates, and what they do to a packet."""
