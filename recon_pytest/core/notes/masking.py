"""Hides text that is shaped like a way to reach or identify a person."""

import re

_SHAPES = {
    # name@host.tld. The lengths are limited, so that a long word cannot make the search slow.
    "[e-mail]": r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}",
    "[id]": (
        r"\b\d{3}[- ]\d\d[- ]\d{4}\b"  # a US social security number
        r"|\b\d{3}\.\d{3}\.\d{3}-\d\d\b"  # a Brazilian CPF
        r"|\b[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]\b"  # a UK national insurance number
        r"|\b\d{8}-?[A-Z]\b"  # a Spanish DNI
    ),
    "[phone]": (
        # An international number.
        r"\+\d(?:[ ().-]{0,2}\d){7,14}"
        # A North American number.
        r"|(?<![\d.,-])(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}\b"
        # A national number that starts with 0, and is not a date such as 03.04.2026.
        r"|(?<![\w.,:/-])(?!\d\d[-./]\d\d[-./]\d{4})\(?0[1-9](?:[ )./-]{0,2}\d){7,10}\b"
    ),
    # Nine or more digits in a row, unless they follow a decimal mark.
    "[number]": r"(?<![\d.,])\d{9,}",
}
_PATTERNS = {mask: re.compile(shape) for mask, shape in _SHAPES.items()}


def masked(text: str) -> str:
    """Replaces each e-mail address, id and phone number with a placeholder, such as `[phone]`."""
    for mask, pattern in _PATTERNS.items():
        text = pattern.sub(mask, text)
    return text
