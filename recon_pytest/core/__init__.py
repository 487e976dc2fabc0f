"""Packets, answers, graders, and the Kit, Arm and Amendment types. Nothing here calls a model."""
