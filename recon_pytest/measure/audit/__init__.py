"""Audits a generated answer key, by deriving every label again from the rendered packets.

This package and each kit's ``audit`` module share no code with the parsers, rules and generators
that they check, so a mistake has to be made twice to get through. Keep it so: import only the
standard library and this package.
"""
