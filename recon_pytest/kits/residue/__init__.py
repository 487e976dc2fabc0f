"""Pesticide residue release: does a lot ship?"""
