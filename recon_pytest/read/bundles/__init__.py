"""Users' own tables: a folder of CSV files, or a workbook, that holds many packets."""
