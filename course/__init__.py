"""Release the assignments and grade a class. nbgrader awards the marks; see docs/teaching.md."""
