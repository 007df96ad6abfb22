"""A pure-Python wheel from a package's folder. A build back end would need a download for this."""

import csv
import io
from base64 import urlsafe_b64encode
from hashlib import sha256
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from packaging.utils import canonicalize_name

from ..outputs import write_files

_WHEEL = "Wheel-Version: 1.0\nGenerator: spacy-crf-ner\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(
    package: Path,
    folder: Path,
    *,
    version: str,
    fields: list[tuple[str, str]],
    description: str,
    entry_points: str,
    force: bool,
) -> Path:
    """The same files give the same bytes."""
    stem = f"{canonicalize_name(package.name).replace('-', '_')}-{version}"
    info = f"{stem}.dist-info"
    fields = [
        ("Metadata-Version", "2.1"),
        ("Name", package.name),
        ("Version", version),
        *fields,
        ("Description-Content-Type", "text/markdown"),
    ]
    headers = "".join(f"{name}: {' '.join(value.split())}\n" for name, value in fields)
    files = sorted(path for path in package.rglob("*") if path.is_file())
    path = folder / f"{stem}-py3-none-any.whl"
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    archive = io.BytesIO()
    with ZipFile(archive, "w") as wheel:

        def add(name: str, data: bytes) -> None:
            entry = ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, data, ZIP_DEFLATED)
            digest = urlsafe_b64encode(sha256(data).digest()).rstrip(b"=").decode()
            rows.writerow([name, f"sha256={digest}", len(data)])

        for file in files:
            add(file.relative_to(package.parent).as_posix(), file.read_bytes())
        add(f"{info}/METADATA", f"{headers}\n{description}".encode())
        add(f"{info}/WHEEL", _WHEEL.encode())
        add(f"{info}/entry_points.txt", entry_points.encode())
        rows.writerow([f"{info}/RECORD", "", ""])
        add(f"{info}/RECORD", record.getvalue().encode())
    write_files({path: archive.getvalue()}, force=force)
    return path
