"""Drawing a document for a terminal, as Markdown or as HTML."""
