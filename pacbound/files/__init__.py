"""Writing and reading pacbound's own files: result folders, models, draws' records and sheets."""
