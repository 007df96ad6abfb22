"""A pure-Python wheel from a package's folder. A build back end would need a download for this."""

from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipInfo

from packaging.utils import canonicalize_name
from wheel.wheelfile import WheelFile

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
    """Write the wheel to `folder`. `package` lies in a temporary folder, where it is built."""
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
    contents = {
        file.relative_to(package.parent).as_posix(): file.read_bytes()
        for file in sorted(package.rglob("*"))
        if file.is_file()
    }
    contents[f"{info}/METADATA"] = f"{headers}\n{description}".encode()
    contents[f"{info}/WHEEL"] = _WHEEL.encode()
    contents[f"{info}/entry_points.txt"] = entry_points.encode()
    draft = package.with_name(f"{stem}-py3-none-any.whl")
    with _ReproducibleWheelFile(draft, "w") as wheel:
        for name, content in contents.items():
            wheel.writestr(name, content)
    write_files({folder / draft.name: draft.read_bytes()}, force=force)
    return folder / draft.name


class _ReproducibleWheelFile(WheelFile):
    """Gives every entry, RECORD too, a fixed date. `WheelFile` would give the time of writing."""

    def writestr(self, name: Any, content: Any, *_: Any) -> None:  # type: ignore[override]
        entry = ZipInfo(name)
        entry.external_attr = 0o100644 << 16
        super().writestr(entry, content, ZIP_DEFLATED)
