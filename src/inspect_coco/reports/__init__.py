"""Results as terminal text, JSON, Markdown, JUnit XML and HTML."""
