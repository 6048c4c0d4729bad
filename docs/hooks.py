"""Generate the manual's page of commands from the command line itself."""

from typing import Any

from bayes_seqcat.cli import app


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    """Replace the placeholder."""
    is_commands = page.file.src_uri == "reference/commands.md"
    return app.generate_docs() if is_commands else markdown
