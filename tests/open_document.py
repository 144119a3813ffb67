"""Writes small .ods files, with the repeats and spans that LibreOffice would use."""

import zipfile

COVERED = "<table:covered-table-cell/>"


def cell(text="", repeats=1, height=1):
    kind = ' office:value-type="string"' if text else ""
    size = f'table:number-columns-repeated="{repeats}" table:number-rows-spanned="{height}"'
    return f"<table:table-cell{kind} {size}><text:p>{text}</text:p></table:table-cell>"


def row(*cells, repeats=1):
    size = f'table:number-rows-repeated="{repeats}"'
    return f"<table:table-row {size}>{''.join(cells)}</table:table-row>"


def saved(path, **sheets):
    tables = (f'<table:table table:name="{x}">{rows}</table:table>' for x, rows in sheets.items())
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<x>{''.join(tables)}</x>")
    return path
