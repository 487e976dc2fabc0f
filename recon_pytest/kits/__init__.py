"""The kits that ship. Each folder has a `kit.py` that defines `KIT`."""
