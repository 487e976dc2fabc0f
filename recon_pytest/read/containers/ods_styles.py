"""Tells what the styles of an .ods workbook do to its cells."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from .archives import attribute
from .sheets import colour_names, colouring_rule

_IS_NOT_NEGATIVE = "value()>=0"
_IS_NEGATIVE = "value()<0"


class Styles:
    """A workbook's styles and number formats, by their names."""

    def __init__(self, parts: Sequence[Element]) -> None:
        """`parts` are the parts of the workbook that hold styles."""
        styles = []
        for part in parts:
            styles += part.findall(".//{*}style") + part.findall(".//{*}number-style")
        self._by_name = {attribute(style, "name"): style for style in styles}
        self._names_by_label = {}
        for name, style in self._by_name.items():
            self._names_by_label[attribute(style, "display-name", name)] = name
        self.struck = self._names_that_set("text-line-through-style", unless="none")
        self.scripts = self._names_that_set("text-position", unless="0%")
        """The styles that raise or lower a text."""
        self.colours = {name: self._colours_of(name) for name in self._by_name}

    def _inherited(self, name: str, setting: str) -> str:
        """Return a setting's value in a style, or else in its nearest ancestor that has one."""
        visited = set()
        while name in self._by_name and name not in visited:
            visited.add(name)
            style = self._by_name[name]
            for properties in style:
                if value := attribute(properties, setting):
                    return value
            name = attribute(style, "parent-style-name")
        return ""

    def _names_that_set(self, setting: str, *, unless: str) -> set[str]:
        """Return the styles in which a setting is on. `unless` is the value that means off."""
        names = set()
        for name in self._by_name:
            value, _, _ = self._inherited(name, setting).partition(" ")
            if value and value != unless:
                names.add(name)
        return names

    def _colours_of(self, name: str) -> list[str]:
        fill = self._inherited(name, "background-color")
        ink = self._inherited(name, "color")
        return colour_names(fill.lstrip("#"), ink.lstrip("#"))

    def effects(self, style: str) -> list[str]:
        """Describe how a style marks a cell. `style` is its name, or the label that users see."""
        style = self._names_by_label.get(style, style)
        effects = list(self.colours.get(style, ()))
        if style in self.struck:
            effects.append("struck out")
        return effects

    def rules_of(self, style: str) -> list[str]:
        """Describe each of a style's conditional formats that colours or strikes out a cell."""
        rules = []
        for rule in self._named(style).iterfind("{*}map"):
            condition = attribute(rule, "condition")
            effects = self.effects(attribute(rule, "apply-style-name"))
            # Red for negative numbers is only a way of writing the minus sign.
            if effects and condition != _IS_NEGATIVE:
                rules.append(colouring_rule(effects, condition))
        return rules

    def rules_of_number_format(self, style: str) -> list[str]:
        """Describe how the number format of a cell's style colours its numbers."""
        number_format = attribute(self._named(style), "data-style-name")
        rules = self.rules_of(number_format)
        # The format's own colour is for the numbers that meet none of its conditions.
        maps = self._named(number_format).iterfind("{*}map")
        conditions = [attribute(rule, "condition") for rule in maps]
        effects = self.effects(number_format)
        # If a condition takes every number from zero up, the format's own colour is left for
        # negative numbers alone. Such a colour is only a way of writing the minus sign.
        only_negatives_remain = _IS_NOT_NEGATIVE in conditions
        if effects and not only_negatives_remain:
            otherwise = f"not {' or '.join(conditions)}" if conditions else "it is a number"
            rules.append(colouring_rule(effects, otherwise))
        return rules

    def _named(self, name: str) -> Element:
        """Return a style, which is empty if the workbook has none of that name."""
        return self._by_name.get(name, Element("style"))
