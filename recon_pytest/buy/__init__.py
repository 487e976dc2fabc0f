"""Buying replies. Only this package opens a socket, and only --live imports its client."""
