"""What `recon init` does: making a project, adding to a repository, and upgrading either."""
