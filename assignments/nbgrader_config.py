"""nbgrader's settings for this course. See docs/teaching.md."""

c = get_config()  # noqa: F821

c.CourseDirectory.course_id = "collocation"

# Seconds that one cell may run. No cell of a model solution needs more than two.
c.Execute.timeout = 30

c.ClearSolutions.code_stub = {"python": "# YOUR CODE HERE\nraise NotImplementedError"}
c.ClearSolutions.text_stub = "YOUR PROOF HERE (double-click to edit)"

# nbgrader's own feedback command would otherwise print the hidden tests.
c.GenerateFeedback.preprocessors = [
    "nbgrader.preprocessors.GetGrades",
    "nbgrader.preprocessors.ClearHiddenTests",
    "nbgrader.preprocessors.ClearOutput",
    "nbconvert.preprocessors.CSSHTMLHeaderPreprocessor",
]
