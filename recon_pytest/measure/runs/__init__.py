"""Runs: an arm's frozen replies on one set, and the ways to buy or import one."""
