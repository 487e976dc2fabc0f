"""Whether a model is worth paying for. Every page, file and command prints what this gives."""
