"""A packet as text: how it is laid out, parsed and kept from a model."""
