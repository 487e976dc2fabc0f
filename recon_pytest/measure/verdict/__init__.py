"""Decides whether a model is worth paying for. Every page, file and command uses this verdict."""
