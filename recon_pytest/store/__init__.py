"""What a project keeps on disk: sets, runs and rulings."""
