"""Results as HTML, Markdown, tables and figure files."""
