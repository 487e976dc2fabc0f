"""Reading notes safely. A reader proposes amendments, code checks them, and the rules decide."""
