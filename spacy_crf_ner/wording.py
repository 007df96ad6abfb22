"""Small helpers for the messages that users read."""


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """As in "1 file" and "1,200 files"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
