"""Opens the files that users bring, and accounts for every part of each."""
