"""RDF/XML as pyoxigraph can safely read it.

pyoxigraph reads only UTF-8, expands nested entities without limit, reports no line numbers, and takes only an
absolute `xml:base`. So Expat reads the file first, and it is written again without those difficulties.
"""

import io
import xml.sax
from collections import deque
from xml.sax.saxutils import XMLGenerator
from xml.sax.xmlreader import AttributesImpl

from uritools import urijoin

from qase_sparql.errors import SourceError


class _Rewriter(XMLGenerator):
    """Writes what Expat reads, and keeps the line that each element came from."""

    def __init__(self, base: str) -> None:
        self.output = io.BytesIO()
        self.element_ends: list[tuple[int, int]] = []  # (offset in the output, line in the file)
        self.parser = xml.sax.make_parser()
        self.parser.setContentHandler(self)
        self._bases = [base]
        super().__init__(self.output, "utf-8")

    def setDocumentLocator(self, locator: xml.sax.xmlreader.Locator) -> None:
        self._place = locator

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        base = self._bases[-1]
        if "xml:base" in attrs:
            base = urijoin(base, attrs["xml:base"], strict=True)
            attrs = AttributesImpl(dict(attrs.items()) | {"xml:base": base})
        self._bases.append(base)
        super().startElement(name, attrs)
        self.element_ends.append((self.output.tell(), self._place.getLineNumber() or 0))

    def endElement(self, name: str) -> None:
        self._bases.pop()
        super().endElement(name)

    def characters(self, content: str) -> None:
        # A carriage return gets here only from a character reference. Written plainly, it would be read as a line feed.
        first, *others = content.split("\r")
        super().characters(first)
        for text in others:
            self.output.write(b"&#13;")
            super().characters(text)


class XmlStream(io.RawIOBase):
    """The file as plain UTF-8 XML, handed out an element at a time so that `line` follows the reader."""

    def __init__(self, name: str, data: bytes, base: str) -> None:
        rewriter = _Rewriter(base)
        try:
            rewriter.parser.parse(io.BytesIO(data.lstrip()))
        except xml.sax.SAXParseException as error:
            raise SourceError(f"{name}, line {error.getLineNumber()}: {error.getMessage()}.") from None
        except (LookupError, ValueError) as error:
            raise SourceError(f"{name}, line 1: {error}. Save the file as UTF-8.") from None
        self._data = rewriter.output
        self._ends = deque(rewriter.element_ends)
        self._data.seek(0)
        self.line = 1

    def read(self, size: int = -1, /) -> bytes:
        while self._ends and self._ends[0][0] <= self._data.tell():
            self._ends.popleft()
        if self._ends:
            end, self.line = self._ends[0]
            size = min(size, end - self._data.tell())
        return self._data.read(size)
