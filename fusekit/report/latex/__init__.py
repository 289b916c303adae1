"""Tables and figures as LaTeX that a paper can input."""
