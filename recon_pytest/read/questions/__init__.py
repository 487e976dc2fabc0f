"""Asks a person, once, what their files mean, and keeps the answers in recon.toml."""
