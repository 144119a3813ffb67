"""Presenting results as text, HTML, Markdown, LaTeX, Coq and plots, and judging requirements."""
