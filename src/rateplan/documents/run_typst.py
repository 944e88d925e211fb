"""A program that typesets the document in a folder, and prints the PDF: python run_typst.py FOLDER FONT...

Typst keeps all that it has laid out until its process ends, so it runs in a process of its own. That also lets a build
go on meanwhile. The program imports nothing of rateplan, so that it starts at once.
"""

import os
import sys
from pathlib import Path

SOURCE = "document.typ"
LETTERS = "letters.txt"
LACKS_GLYPH = 3  # an exit status, as is the next; typst's message is on standard error
FAULTY_SOURCE = 4
GLYPH_TEST = b"#set document(date: datetime(year: 2000, month: 1, day: 1))\n#sys.inputs.letters"


def typeset(folder: Path, font_files: list[str]) -> int:
    """Typst reports a letter that no font has only in an archival PDF, so a small one of them all comes first."""
    import typst

    fonts = typst.Fonts(font_paths=font_files)
    letters = {"letters": (folder / LETTERS).read_text("utf-8")}
    fault = LACKS_GLYPH
    try:
        typst.compile(GLYPH_TEST, sys_inputs=letters, font_paths=fonts, pdf_standards="a-2b")
        fault = FAULTY_SOURCE
        sys.stdout.buffer.write(typst.compile(str(folder / SOURCE), font_paths=fonts, pdf_tags=False))
    except typst.TypstError as error:
        sys.stderr.buffer.write(error.message.encode())
        return fault
    return 0


if __name__ == "__main__":
    status = typeset(Path(sys.argv[1]), sys.argv[2:])
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # without freeing the layout piece by piece
