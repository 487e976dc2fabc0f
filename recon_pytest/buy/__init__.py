"""Calls to models: buying them within caps, storing them, and replaying them."""
