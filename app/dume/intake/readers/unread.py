"""The formats that are not read, each with what to do about it."""

from pathlib import PurePosixPath

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED_PART = "EncryptedPackage".encode("utf-16-le")
_PROGRAMS = {"docx": "Word", "xlsx": "Excel", "pptx": "PowerPoint"}

# These are skipped unopened.
_NEVER_TEXT = {
    "a picture ({}): Dume does no OCR": "png jpg jpeg gif bmp ico icns webp tif tiff heic avif psd",
    "sound or video ({}): ingest a transcript": (
        "mp3 mp4 m4a wav ogg flac mov avi mkv webm au aif aiff aifc aac opus wma m4v mpg mpeg wmv"
    ),
    "an archive ({}): unpack it first": "zip gz tgz bz2 xz zst 7z rar tar",
    "a package or disk image ({})": "jar war whl egg deb rpm dmg iso",
    "compiled code ({})": "exe dll so dylib a o class pyc pyo pyd wasm",
    "a font ({})": "ttf otf woff woff2 eot",
    "a database or data file ({}): export it as CSV": "sqlite sqlite3 mdb parquet",
    "binary data or a model ({})": "npy npz pkl pickle onnx gguf safetensors",
}
# Text files go by some of these names too, such as the `.msg` of ROS and the `.dot` of Graphviz.
_IF_BINARY = {
    "a Word 97-2003 file ({}): save it as .docx": "doc dot",
    "an Excel 97-2003 file ({}): save it as .xlsx": "xls xlt",
    "a binary Excel file ({}): save it as .xlsx": "xlsb",
    "a PowerPoint 97-2003 file ({}): save it as .pptx": "ppt pps pot",
    "an Outlook message ({}): save it as .eml": "msg oft",
    "an Outlook mailbox ({}): save its messages as .eml": "pst ost",
    "an Apple Pages file ({}): export it as .docx": "pages",
    "an Apple Numbers file ({}): export it as .xlsx": "numbers",
    "a WordPerfect or Works file ({}): save it as .docx": "wpd wps",
    "a OneNote, Publisher or Visio file ({}): export it as PDF": "one pub vsd vsdx",
    "an XPS or DjVu file ({}): convert it to PDF": "xps oxps djvu",
    "a Kindle book ({}): convert it to EPUB": "mobi azw azw3",
    "a database ({}): export it as CSV": "db accdb odb",
}


def _by_suffix(reasons: dict[str, str]) -> dict[str, str]:
    return {
        f".{ending}": reason.format(f".{ending}")
        for reason, endings in reasons.items()
        for ending in endings.split()
    }


_NEVER_TEXT_REASONS = _by_suffix(_NEVER_TEXT)
_BINARY_REASONS = _by_suffix(_IF_BINARY)


def why_never_text(name: str) -> str | None:
    if name.startswith("~$"):
        return "Office's lock on an open file"
    _, dot, ending = name.lower().rpartition(".")
    return _NEVER_TEXT_REASONS.get(dot + ending)


def why_binary(name: str) -> str:
    return _BINARY_REASONS.get(PurePosixPath(name.lower()).suffix, "binary file")


def why_compound(name: str, form: str, data: bytes) -> str | None:
    """Office puts both its old formats and its encrypted files in one kind of container."""
    if not data.startswith(_COMPOUND_FILE):
        return None
    if form not in _PROGRAMS:
        return why_binary(name)
    if _ENCRYPTED_PART in data:
        return f"an encrypted {_PROGRAMS[form]} file: save a copy without its password"
    return f"encrypted, or in the format of {_PROGRAMS[form]} 97-2003: save it again as .{form}"
