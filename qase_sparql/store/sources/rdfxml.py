"""RDF/XML as pyoxigraph can safely read it.

pyoxigraph reads only UTF-8, expands nested entities without limit, and reports no line numbers.
Expat does better on each count, so it reads the file first.
"""

import io
import xml.sax
from collections import deque
from pathlib import Path
from xml.sax.saxutils import XMLGenerator
from xml.sax.xmlreader import AttributesImpl

from qase_sparql.errors import SourceError
from qase_sparql.store.files import read_bytes


class _Rewriter(XMLGenerator):
    def __init__(self) -> None:
        self.output = io.BytesIO()
        self.element_ends: list[tuple[int, int]] = []  # (offset in the output, line in the file)
        self.parser = xml.sax.make_parser()
        self.parser.setContentHandler(self)
        super().__init__(self.output, "utf-8")

    def setDocumentLocator(self, locator: xml.sax.xmlreader.Locator) -> None:
        self._place = locator

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        super().startElement(name, attrs)
        self.element_ends.append((self.output.tell(), self._place.getLineNumber() or 0))


class XmlStream(io.RawIOBase):
    """The file as plain UTF-8 XML, handed out an element at a time so that `line` follows the reader."""

    def __init__(self, path: Path) -> None:
        rewriter = _Rewriter()
        try:
            if data := read_bytes(path).lstrip():
                rewriter.parser.parse(io.BytesIO(data))
        except xml.sax.SAXParseException as error:
            raise SourceError(f"{path}, line {error.getLineNumber()}: {error.getMessage()}.") from None
        except (LookupError, ValueError) as error:
            raise SourceError(f"{path}, line 1: {error}. Save the file as UTF-8.") from None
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
