"""The making of this kit's test sets, and the checking of their keys. No arm imports it."""
