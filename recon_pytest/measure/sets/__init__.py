"""Sets: packets with their answer key, and the ways to make and check one."""
