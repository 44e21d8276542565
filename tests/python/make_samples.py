"""Makes the files that the tests send to bots, with the programs that people make them with.

    make_samples.py FOLDER [--long]

`--long` adds the benchmark's PDFs, of 100 and 1,000 pages.
"""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from PIL import Image, ImageDraw

INVOICE = """<meta charset="utf-8"><h1>Invoice 2041</h1>
<p>Café Müller owes 1,250.50 € by the end of March.</p>
<table border="1" width="100%" cellpadding="8">
<tr><td>Item</td><td>Hours</td><td>Amount</td></tr>
<tr><td>Design</td><td>12</td><td>960.50</td></tr>
<tr><td>Hosting</td><td>3</td><td>290.25</td></tr>
</table>"""
SHEET = "Item,Hours,Amount\nDesign,12,960.5\nCafé,,290.25\n"
SLIDES = """<?xml version="1.0" encoding="UTF-8"?>
<office:document xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
 xmlns:draw="urn:oasis:names:tc:opendocument:xmlns:drawing:1.0"
 xmlns:svg="urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0"
 xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"
 office:version="1.2" office:mimetype="application/vnd.oasis.opendocument.presentation">
<office:body><office:presentation><draw:page draw:name="Plan">
<draw:frame svg:x="2cm" svg:y="2cm" svg:width="20cm" svg:height="3cm"><draw:text-box>
<text:p>The launch is in Tromsø</text:p>
</draw:text-box></draw:frame></draw:page></office:presentation></office:body></office:document>"""
SPEECH = "Please remind me to call the office tomorrow morning."
LOCKED_PDF = (
    'pdf:writer_pdf_Export:{"EncryptFile":{"type":"boolean","value":"true"},'
    '"DocumentOpenPassword":{"type":"string","value":"sesame"}}'
)
FROM_HTML = "HTML (StarWriter)"


class Maker:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder, self.scratch = folder, scratch

    def run(self, *command: str | Path) -> None:
        subprocess.run(command, check=True, cwd=self.folder, stdout=subprocess.DEVNULL)

    def save(self, name: str, text: str, formats: list[str], read_as: str | None = None) -> None:
        """Opens the text in LibreOffice, and saves it in each format."""
        source = self.scratch / name
        source.write_text(text, encoding="utf-8")
        office = ["soffice", "--headless", f"-env:UserInstallation={(self.scratch / 'profile').as_uri()}"]
        office += [f"--infilter={read_as}"] if read_as else []
        for form in formats:
            self.run(*office, "--convert-to", form, source)
            # It reports success whatever happens.
            (self.folder / f"{source.stem}.{form.split(':')[0]}").stat()

    def documents(self) -> None:
        self.save("invoice.html", INVOICE, ["pdf", "docx", "doc", "odt", "rtf", "html"], FROM_HTML)
        self.save("sheet.csv", SHEET, ["xlsx", "xls", "ods"], "CSV:44,34,76")
        self.save("slides.fodp", SLIDES, ["pptx", "odp"])
        self.save("locked.html", INVOICE, [LOCKED_PDF], FROM_HTML)
        locker = Path(sys.executable).with_name("msoffcrypto-tool")
        self.run(locker, "-e", "-p", "sesame", "invoice.docx", "locked.docx")

    def bomb(self) -> None:
        """A document of about 1 MB whose text unpacks to 1 GiB."""
        with (
            zipfile.ZipFile(self.folder / "invoice.docx") as invoice,
            zipfile.ZipFile(self.folder / "bomb.docx", "w", zipfile.ZIP_DEFLATED) as bomb,
        ):
            for name in invoice.namelist():
                with bomb.open(name, "w") as part:
                    part.write(invoice.read(name))
                    for _ in range(1024 if name == "word/document.xml" else 0):
                        part.write(b" " * (1 << 20))

    def pictures(self) -> None:
        # As a phone that is held upright saves it: on its side, with a note to turn it. Its top is red.
        photo = Image.merge("RGB", [Image.effect_noise((4032, 3024), 14) for _ in "RGB"])
        photo.paste("red", (0, 0, 400, 3024))
        orientation = Image.Exif()
        orientation[0x0112] = 6
        photo.save(self.folder / "photo.jpg", quality=90, exif=orientation)
        scan = Image.new("L", (1240, 1754), "white")
        ImageDraw.Draw(scan).text((100, 100), "Invoice 2041")
        scan.save(self.folder / "scan.pdf")

    def sounds(self) -> None:
        self.run("espeak-ng", "-v", "en-us", "-s", "140", "-w", "note.wav", SPEECH)
        self.run("opusenc", "--quiet", "--bitrate", "32", "note.wav", "note.ogg")
        self.run("lame", "--quiet", "note.wav", "note.mp3")

    def long_pdf(self, pages: int) -> None:
        line = "Clause {0}.{1} sets out what each party owes, when it falls due, and who is told of a delay. "
        page = '<h2 style="page-break-before: always">Section {0}</h2><p>{1}</p>'
        clauses = ("".join(line.format(number, clause) for clause in range(34)) for number in range(pages))
        text = "".join(page.format(number, words) for number, words in enumerate(clauses))
        self.save(f"pages-{pages}.html", text, ["pdf"], FROM_HTML)


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        maker = Maker(folder, Path(scratch))
        maker.documents()
        maker.bomb()
        maker.pictures()
        maker.sounds()
        for pages in (100, 1000) if "--long" in sys.argv else ():
            maker.long_pdf(pages)


if __name__ == "__main__":
    main()
