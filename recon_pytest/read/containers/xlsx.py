"""All that an .xlsx workbook holds besides its values.

A sheet's rows may be millions, so they are searched with patterns, and never parsed as a tree.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ...core.errors import InputError
from ...core.text import tidy
from . import number_formats as formats
from .archives import Archive, attribute, tag
from .sheets import HIDDEN, STRUCK, Mark, Sheet, colour_names, unread

_STRUCTURE = re.compile(
    r"^\[content_types\]|\.rels$|^docprops/|^docmetadata/|^customxml/|\.ds_store$|^xl/(?:theme/|calcchain"
    r"|styles|sharedstrings|printersettings/|tables/|persons/|metadata|pivot|connections|querytables/|externallinks/"
    r"|charts/(?:style|colors)|namedsheetviews/|featurepropertybag/|ctrlprops/|webextensions/)"
)
_SHEET_STRUCTURE = """sheetPr dimension sheetViews sheetFormatPr cols sheetData sheetCalcPr
    sheetProtection protectedRanges autoFilter sortState customSheetViews phoneticPr printOptions
    pageMargins pageSetup rowBreaks colBreaks ignoredErrors tableParts drawing legacyDrawing
    legacyDrawingHF picture""".split()
_ROWS = re.compile(rb"<(?:\w+:)?sheetData[ >]")
_PLACE = re.compile(rb"""\sr=["']([A-Z]{1,3})(\d+)""")
_FILLED_COLUMN = re.compile(rb"""\sr=["']([A-Z]{1,3})\d[^/>]*>""")
_HIDDEN_ROW = re.compile(rb"""<(?:\w+:)?row\s([^>]*hidden=["'](?:1|true)[^>]*)>""")
_CELL = rb"<(?:\w+:)?c(\s[^>]*)(?<!/)>"
_FORMULA = re.compile(_CELL + rb"\s*<(?:\w+:)?f[\s/>](.*?)</(?:\w+:)?c>", re.S)
_INLINE_RUNS = re.compile(_CELL + rb"\s*(<(?:\w+:)?is>\s*<(?:\w+:)?r>.*?</(?:\w+:)?is>)", re.S)
_WHITE, _BLACK = "0", "1"
"""Their places in a theme."""
_PLAIN_INDEXES = {_WHITE: ("1", "9", "64", "65"), _BLACK: ("0", "8", "64")}
_PAGE_CODES = re.compile(r'&(?:"[^"]*"|K[\w+-]{6}|\d+|[A-Z])')


def _position(letters: bytes | str) -> int:
    codes = letters.encode() if isinstance(letters, str) else letters
    return sum((letter % 32) * 26**n for n, letter in enumerate(codes[::-1])) - 1


def _place(attributes: bytes | str) -> tuple[int, int]:
    """(row, position) of a cell's attributes, or of a reference such as B7."""
    text = attributes if isinstance(attributes, bytes) else f' r="{attributes.lstrip("$")}'.encode()
    if not (found := _PLACE.search(text)):
        raise InputError("a cell with a format or formula has no address: save the workbook again")
    return int(found[2]), _position(found[1])


def _is_on(font: Element, name: str) -> bool:
    switches = font.findall(f"{{*}}{name}")
    return any(each.get("val") not in ("0", "false", "baseline") for each in switches)


def _text(element: Element) -> str:
    """Paragraphs are parted, and the runs of one are not."""
    paragraphs = element.findall(".//{*}p") or [element]
    runs = ("".join(run.text or "" for run in each.iterfind(".//{*}t")) for each in paragraphs)
    return tidy(" ".join(runs))


def page_texts(code: str) -> list[str]:
    """A printed header or footer, without the codes for its fonts and fields."""
    parts = re.split("&[LCR]", code.replace("&&", "+"))
    return list(filter(None, (tidy(_PAGE_CODES.sub("", part)) for part in parts)))


def _colour(element: Element | None, plain_theme: str) -> str | None:
    """A colour's code, or its place in the theme. None if it is the sheet's usual colour."""
    if element is None:
        return None
    if rgb := element.get("rgb"):
        return rgb[-6:]
    theme, tint = element.get("theme"), float(element.get("tint", 0))
    if theme and (theme != plain_theme or tint):
        return f"theme colour {theme}" + (f", shaded by {tint:.0%}" if tint else "")
    index = element.get("indexed")
    return f"palette colour {index}" if index not in (None, *_PLAIN_INDEXES[plain_theme]) else None


def _fill_colour(fill: Element) -> str | None:
    pattern = fill.find("{*}patternFill")
    if pattern is None:
        return _colour(fill.find(".//{*}color"), _WHITE)  # a gradient
    if pattern.get("patternType", "none") == "none":
        return None
    return _colour(pattern.find("{*}fgColor"), _WHITE)


class Style(NamedTuple):
    number_format: str
    is_struck: bool
    colours: list[str]


class Workbook:
    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.main = self._related("").get("officeDocument", ["xl/workbook.xml"])[0]
        self.book = archive.tree(self.main)

    def _relations(self, part: str) -> Iterator[tuple[str, str, str]]:
        """(id, kind, part) for each part of the archive that this one refers to."""
        folder, name = posixpath.split(part)
        for each in self.archive.tree(posixpath.join(folder, "_rels", f"{name}.rels")):
            if each.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join("/", folder, each.get("Target", "")))
                yield (
                    each.get("Id", ""),
                    each.get("Type", "").rpartition("/")[2],
                    target.lstrip("/"),
                )

    def _related(self, part: str) -> dict[str, list[str]]:
        found = defaultdict(list)
        for _, kind, target in self._relations(part):
            found[kind].append(target)
        return found

    def _shared(self, kind: str) -> bytes:
        return self.archive.read(self._related(self.main).get(kind, [f"xl/{kind}.xml"])[0])

    @cached_property
    def parts(self) -> dict[str, str]:
        """By the name of each sheet."""
        targets = {name: target for name, _, target in self._relations(self.main)}
        listed = self.book.iterfind("{*}sheets/{*}sheet")
        return {each.get("name", ""): targets[attribute(each, "id")] for each in listed}

    def span(self) -> int:
        """One far-off cell makes a small file into a huge grid, so it is measured first."""
        return sum(_span(self.archive.read(part)) for part in self.parts.values())

    @cached_property
    def _styles(self) -> Element:
        return ElementTree.fromstring(self._shared("styles") or "<none/>")

    @cached_property
    def _telling_styles(self) -> dict[int, Style]:
        """The styles that strike a cell out, colour it, or may change what it shows."""
        listed = self._styles.iterfind("{*}numFmts/{*}numFmt")
        codes = formats.BUILT_IN | {
            int(n.get("numFmtId", 0)): n.get("formatCode", "") for n in listed
        }
        fonts = self._styles.findall("{*}fonts/{*}font") or [Element("font")]
        fills = self._styles.findall("{*}fills/{*}fill") or [Element("fill")]
        usual_ink = _colour(fonts[0].find("{*}color"), _BLACK)
        styles = {}
        for number, listed_style in enumerate(self._styles.iterfind("{*}cellXfs/{*}xf")):
            code = codes.get(int(listed_style.get("numFmtId", 0))) or "General"
            font = fonts[int(listed_style.get("fontId", 0)) % len(fonts)]
            fill = fills[int(listed_style.get("fillId", 0)) % len(fills)]
            ink = _colour(font.find("{*}color"), _BLACK)
            colours = colour_names(_fill_colour(fill), None if ink == usual_ink else ink)
            style = Style(code, _is_on(font, "strike"), colours)
            if style.is_struck or colours or not formats.is_faithful(code):
                styles[number] = style
        return styles

    @cached_property
    def _rich_texts(self) -> dict[int, Element]:
        """The shared texts of which a part is struck out, raised or lowered."""
        xml = self._shared("sharedStrings")
        if b"strike" not in xml and b"vertAlign" not in xml:
            return {}
        texts = enumerate(ElementTree.fromstring(xml))
        return {n: text for n, text in texts if text.find("{*}r/{*}rPr") is not None}

    def account(self, sheets: Mapping[str, Sheet]) -> None:
        for name, part in self.parts.items():
            sheet, xml = sheets[name], self.archive.read(part)
            start = _ROWS.search(xml)
            end = xml.find(b">", xml.rfind(b"sheetData")) + 1
            if start and end > start.end():
                self._rows(sheet, xml)
                xml = xml[: start.start()] + xml[end:]
            for element in ElementTree.fromstring(xml):
                self._around_the_rows(sheet, element)
            self._attached(sheet, part)
        first = next(iter(sheets.values()))
        properties = self.archive.tree("docProps/core.xml")
        said = (each.text for each in properties if tag(each) in ("description", "contentStatus"))
        first.printed += map(tidy, filter(None, said))
        for mark in self.archive.others(_STRUCTURE):
            first.mark(0, mark)

    def _rows(self, sheet: Sheet, xml: bytes) -> None:
        for found in _HIDDEN_ROW.finditer(xml) if b"hidden=" in xml else ():
            number = re.search(rb"""\br=["'](\d+)""", found[1])
            sheet.mark(
                int(number[1]) if number else 0,
                HIDDEN if number else Mark("hidden row", "somewhere"),
            )
        self._styled(sheet, xml)
        self._rich(sheet, xml)
        self._formulas(sheet, xml)

    def _styled(self, sheet: Sheet, xml: bytes) -> None:
        styles = self._telling_styles
        numbers = "|".join(map(str, styles)).encode()
        pattern = rb"""<(?:\w+:)?c(\s[^>]*\bs=["'](%b)["'][^>]*)(?<!/)>""" % numbers
        formatted = cache(formats.as_formatted)
        for attributes, number in re.findall(pattern, xml) if styles else ():
            (row, position), style = _place(attributes), styles[int(number)]
            if (cell := sheet.get(row, position)) != "":
                if not formats.is_faithful(style.number_format):
                    sheet.put(row, position, formatted(cell, style.number_format))
                for colour in style.colours:
                    sheet.colours[row].add((position, colour))
                if style.is_struck:
                    sheet.mark(row, STRUCK)

    def _rich(self, sheet: Sheet, xml: bytes) -> None:
        found = []
        if self._rich_texts:
            shared = (
                _CELL.replace(b"[^>]*", rb"""[^>]*\bt=["']s["'][^>]*""") + rb"\s*<(?:\w+:)?v>(\d+)"
            )
            numbered = ((place, int(number)) for place, number in re.findall(shared, xml))
            found = [(place, self._rich_texts[n]) for place, n in numbered if n in self._rich_texts]
        for place, runs in (
            _INLINE_RUNS.findall(xml) if b"strike" in xml or b"vertAlign" in xml else ()
        ):
            found.append((place, ElementTree.fromstring(re.sub(rb"(</?)\w+:", rb"\1", runs))))
        for place, text in found:
            row, position = _place(place)
            runs = [(run.findtext("{*}t", ""), run.find("{*}rPr")) for run in text.iterfind("{*}r")]
            if any(font is not None and _is_on(font, "strike") for _, font in runs):
                sheet.mark(row, STRUCK)
            moved = [(part, font is not None and _is_on(font, "vertAlign")) for part, font in runs]
            if any(is_moved for _, is_moved in moved):
                sheet.put(row, position, formats.with_scripts(sheet.get(row, position), moved))

    def _formulas(self, sheet: Sheet, xml: bytes) -> None:
        """A program that writes formulas cannot work them out, and asks for that to be done."""
        asked = (
            each.get("fullCalcOnLoad") or each.get("calcMode")
            for each in self.book.iterfind("{*}calcPr")
        )
        is_stale = not {"1", "true", "manual"}.isdisjoint(asked)
        for place, inside in _FORMULA.findall(xml) if re.search(rb"[<:]f[\s/>]", xml) else ():
            is_stored = re.search(rb"[<:]v>[^<]", inside) or re.search(rb"""t=["']str""", place)
            if is_stale or not is_stored:
                sheet.put(*_place(place), formats.NOT_CALCULATED)

    def _around_the_rows(self, sheet: Sheet, element: Element) -> None:
        name = tag(element)
        if name == "mergeCells":
            for area in element:
                first, _, last = area.get("ref", "").partition(":")
                (top, left), (bottom, right) = _place(first), _place(last or first)
                sheet.merge(range(top, bottom + 1), range(left, right + 1))
        elif name == "headerFooter":
            sheet.printed += (text for each in element for text in page_texts(each.text or ""))
        elif name in ("hyperlinks", "dataValidations"):
            said = (
                each.get(key) for each in element for key in ("tooltip", "promptTitle", "prompt")
            )
            for text in filter(None, said):
                sheet.mark(0, Mark("pop-up text", tidy(text)))
        elif name in ("conditionalFormatting", "extLst"):
            if self._changes_what_shows(element):
                sheet.mark(
                    0, Mark("rule", f"a format strikes or rewrites {element.get('sqref', 'cells')}")
                )
        elif name not in _SHEET_STRUCTURE:
            sheet.mark(0, unread(f"part {name}", ElementTree.tostring(element)))

    def _changes_what_shows(self, rules: Element) -> bool:
        known = self._styles.findall("{*}dxfs/{*}dxf")
        used = (int(rule.get("dxfId", -1)) for rule in rules.iterfind(".//{*}cfRule"))
        for style in (*(known[n] for n in used if n >= 0), *rules.iterfind(".//{*}dxf")):
            codes = (each.get("formatCode", "General") for each in style.iterfind("{*}numFmt"))
            is_struck = any(_is_on(font, "strike") for font in style.iterfind("{*}font"))
            if is_struck or not all(map(formats.is_faithful, codes)):
                return True
        return False

    def _attached(self, sheet: Sheet, part: str) -> None:
        for _, kind, target in self._relations(part):
            if kind == "image":
                sheet.mark(0, unread("picture", self.archive.read(target)))
            elif kind in ("comments", "threadedComment"):
                self._comments(sheet, self.archive.tree(target))
            elif kind in ("drawing", "chart", "chartUserShapes", "vmlDrawing"):
                for text in filter(None, self._drawn(kind, target)):
                    sheet.mark(0, Mark("text box", text))
                self._attached(sheet, target)

    def _comments(self, sheet: Sheet, tree: Element) -> None:
        for comment in (each for each in tree.iter() if each.get("ref")):
            row, position = _place(comment.get("ref", ""))
            if text := _text(comment) or tidy(comment.findtext("{*}text", "")):
                sheet.mark(row, Mark("comment", text, position))

    def _drawn(self, kind: str, part: str) -> Iterator[str]:
        if kind == "vmlDrawing":  # it is seldom well-formed
            xml = self.archive.read(part).decode(errors="replace")
            boxes = re.findall(
                r"<(?:\w+:)?textbox\b[^>]*(?<!/)>(.*?)</(?:\w+:)?textbox>", xml, re.S
            )
            yield from (tidy(re.sub("<[^>]*>", " ", box)) for box in boxes)
            yield from re.findall(r'<(?:\w+:)?textpath[^>]*string="([^"]*)', xml)
        else:
            tree = self.archive.tree(part)
            yield from (_text(each) for each in tree.iter() if tag(each) in ("txBody", "rich"))


def _span(xml: bytes) -> int:
    """Rows are in order, so the last value is in the last, unless the file is crafted."""
    last = max(xml.rfind(b"v>"), xml.rfind(b"is>"))
    places = _PLACE.findall(xml, max(0, last - 100_000), max(0, last))
    height = max((int(row) for _, row in places), default=0)
    if re.search(rb"""\sr=["'][A-Z]{1,3}\d{%d,}[^/>]*>""" % (len(str(height)) + 1), xml):
        height *= 1000
    return height * (max(map(_position, set(_FILLED_COLUMN.findall(xml))), default=0) + 1)
