"""Reading users' files: containers, bundles of tables, PDFs, and how they are mapped."""
