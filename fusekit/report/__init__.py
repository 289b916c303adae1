"""Show a run: in the terminal, as a page, and as a paper's tables and figure."""
