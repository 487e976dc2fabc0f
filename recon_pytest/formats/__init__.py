"""Reading and writing packet text, tables and files."""
