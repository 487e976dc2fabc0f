"""Laws of reading, which hold for any kit that declares its tables."""
