"""Reviewing packets that have no key: the guards, qualifying and rulings."""
