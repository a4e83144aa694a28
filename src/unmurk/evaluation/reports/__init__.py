"""Show a comparison as text, Markdown, LaTeX, JSON, CSV or an HTML page."""
