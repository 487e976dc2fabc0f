"""The parts that the kits' seeded generators share. No arm imports anything from here."""
