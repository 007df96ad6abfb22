"""The cells of a CSV file, row by row."""

import csv
import io
import re
from collections.abc import Iterator

from ...runtime.errors import InputError
from ..source import Source
from .blocks import Row

QUOTING_ADVICE = 'a quoted cell does not end where it should. Write the token " as """".'


def csv_rows(
    source: Source, delimiter: str, *, skip_spaces: bool = True, skip_bad_rows: bool = False
) -> Iterator[Row]:
    # Outside CSV proper, a quotation mark that stands alone is a token and quotes nothing.
    bare_quote = delimiter not in ",;" and re.search(
        rf'(^|[\r\n{delimiter}])"[{delimiter}]', source.text
    )
    csv.field_size_limit(max(csv.field_size_limit(), len(source.text)))
    lines = io.StringIO(source.text, newline="")
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if bare_quote else csv.QUOTE_MINIMAL,
        skipinitialspace=skip_spaces,
        strict=True,
    )
    number = 1
    while (row_start := lines.tell()) < len(source.text):
        lines_before = reader.line_num
        try:
            yield Row(number, next(reader))
            number += reader.line_num - lines_before
        except csv.Error as error:
            bad_row = InputError(f"{source.where(number)}: {QUOTING_ADVICE} ({error})")
            if not skip_bad_rows:
                raise bad_row from None
            source.bad_records.skip(bad_row)
            # An open quotation mark swallows the lines after it, so read those again.
            lines.seek(row_start)
            lines.readline()
            number += 1
