"""Tells what the styles of an .xlsx workbook do to its cells."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from xml.etree.ElementTree import Element

from . import number_formats as formats
from .archives import tag
from .sheets import colour_names, colouring_rule


class _DefaultColour(NamedTuple):
    """The numbers of a white fill or of black text, in a workbook's theme and in its palette."""

    theme: str
    indexes: tuple[str, ...]


_WHITE = _DefaultColour(theme="0", indexes=("1", "9", "64", "65"))
_BLACK = _DefaultColour(theme="1", indexes=("0", "8", "64"))
_GRADED = {"colorScale": "a colour scale", "dataBar": "bars", "iconSet": "icons"}
"""The kinds of conditional format that have no style, since they grade every cell."""


class Style(NamedTuple):
    number_format: str
    is_struck: bool
    colours: list[str]


class Styles:
    """The part of a workbook that lists its fonts, fills and number formats."""

    def __init__(self, tree: Element) -> None:
        self._tree = tree

    @cached_property
    def with_effects(self) -> dict[int, Style]:
        """The styles that strike a cell out, colour it or may change what it shows, by number."""
        codes = self._number_formats()
        fonts = self._tree.findall("{*}fonts/{*}font") or [Element("font")]
        fills = self._tree.findall("{*}fills/{*}fill") or [Element("fill")]
        default_ink = _ink(fonts[0])  # The first font is that of ordinary cells.

        styles = {}
        for number, listed in enumerate(self._tree.iterfind("{*}cellXfs/{*}xf")):
            code = codes.get(int(listed.get("numFmtId", 0))) or "General"
            # Some programs refer to a font or a fill that they do not list.
            font = fonts[int(listed.get("fontId", 0)) % len(fonts)]
            fill = fills[int(listed.get("fillId", 0)) % len(fills)]
            ink = _ink(font)
            if ink == default_ink:
                ink = None
            style = Style(code, is_on(font, "strike"), colour_names(_fill_colour(fill), ink))
            is_coloured = style.colours or formats.colouring_rule(code)
            if style.is_struck or is_coloured or not formats.is_faithful(code):
                styles[number] = style
        return styles

    def _number_formats(self) -> dict[int, str]:
        codes = dict(formats.BUILT_IN)
        for listed in self._tree.iterfind("{*}numFmts/{*}numFmt"):
            codes[int(listed.get("numFmtId", 0))] = listed.get("formatCode", "")
        return codes

    def any_strikes_or_rewrites(self, rules: Element) -> bool:
        """Return whether any of these conditional formats strikes out or rewrites a cell."""
        styles = map(self._style_of, rules.iterfind(".//{*}cfRule"))
        return any(map(_strikes_or_rewrites, styles))

    def colouring_rules(self, rules: Element) -> Iterator[str]:
        """Describe each of these conditional formats that colours a cell or draws in it."""
        for rule in rules.iterfind(".//{*}cfRule"):
            kind = rule.get("type", "")
            if kind in _GRADED:
                yield f"graded with {_GRADED[kind]}"
                continue
            style = self._style_of(rule)
            # Unlike a cell's own fill, a rule's solid fill has its colour as the background.
            fill = _colour(style.find("{*}fill//{*}bgColor"), _WHITE)
            fill = fill or _colour(style.find("{*}fill//{*}fgColor"), _WHITE)
            fill = fill or _colour(style.find("{*}fill//{*}color"), _WHITE)
            ink = _colour(style.find("{*}font/{*}color"), _BLACK)
            if colours := colour_names(fill, ink):
                yield colouring_rule(colours, _condition(rule))

    def _style_of(self, rule: Element) -> Element:
        """Return a conditional format's style, which it either holds or refers to by number."""
        number = int(rule.get("dxfId", -1))  # A rule that holds its style has no `dxfId`.
        if number >= 0:
            return self._styles_of_rules[number]
        return next(rule.iterfind("{*}dxf"), Element("dxf"))

    @cached_property
    def _styles_of_rules(self) -> list[Element]:
        return self._tree.findall("{*}dxfs/{*}dxf")


def _condition(rule: Element) -> str:
    """Describe when a conditional format applies, as in `greater than 2`."""
    test = rule.get("operator") or rule.get("type", "")
    words = re.sub("(?=[A-Z])", " ", test).lower()
    if text := rule.get("text"):
        return f'{words} "{text}"'
    formulas = " and ".join(part.text or "" for part in rule if tag(part) in ("formula", "f"))
    if test == "expression":
        return formulas
    return f"{words} {formulas}".strip()


def _strikes_or_rewrites(style: Element) -> bool:
    for font in style.iterfind("{*}font"):
        if is_on(font, "strike"):
            return True
    for number_format in style.iterfind("{*}numFmt"):
        if not formats.is_faithful(number_format.get("formatCode", "General")):
            return True
    return False


def is_on(font: Element | None, effect: str) -> bool:
    """Return whether a font has an effect, such as `strike`."""
    if font is None:
        return False
    for switch in font.iterfind("{*}" + effect):
        if switch.get("val") not in ("0", "false", "baseline"):
            return True
    return False


def _ink(font: Element) -> str | None:
    return _colour(font.find("{*}color"), _BLACK)


def _fill_colour(fill: Element) -> str | None:
    pattern = fill.find("{*}patternFill")
    if pattern is None:  # The fill is a gradient.
        return _colour(fill.find(".//{*}color"), _WHITE)
    if pattern.get("patternType", "none") == "none":
        return None
    return _colour(pattern.find("{*}fgColor"), _WHITE)


def _colour(element: Element | None, default: _DefaultColour) -> str | None:
    """Return a colour's code or its place in the theme or palette, or None for the default."""
    if element is None:
        return None
    rgb = element.get("rgb")
    if rgb:
        return rgb[-6:]  # Any digits before these give its opacity.

    theme = element.get("theme")
    tint = float(element.get("tint", 0))
    if theme and tint:
        return f"theme colour {theme}, shaded by {tint:.0%}"
    if theme and theme != default.theme:
        return f"theme colour {theme}"

    index = element.get("indexed")
    if index is None or index in default.indexes:
        return None
    return f"palette colour {index}"
