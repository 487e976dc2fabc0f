"""The front door for Python programs. The command comes in by it too."""
