from openpyxl import Workbook


def workbook(path, rows, edit=lambda sheet: None):
    """Saves one sheet. A cell is a value, or a value and its number format."""
    book = Workbook()
    for number, row in enumerate(rows, 1):
        for column, given in enumerate(row, 1):
            value, code = given if isinstance(given, tuple) else (given, None)
            cell = book.active.cell(number, column, value)
            cell.number_format = code or cell.number_format
    edit(book.active)
    book.save(path)
    return path
