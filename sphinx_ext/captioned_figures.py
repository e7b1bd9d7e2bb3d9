"""Turn what ``colloc_lib.plotting`` displays, a picture and then a caption, into a numbered figure.

Captions live in outputs rather than in cell metadata so that JupyterLab shows them too.
"""

from itertools import pairwise
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform


def formats(output: nodes.Element) -> dict[str, Any]:
    """The renderings of one cell output, by MIME type."""
    if output.get("nb_element") != "mime_bundle":
        return {}
    return {
        child["mime_type"]: child
        for child in output.findall(nodes.container)
        if "mime_type" in child
    }


class CaptionedFigures(SphinxTransform):
    default_priority = 200  # Before Sphinx numbers the figures, at 210.

    def apply(self, **kwargs: Any) -> None:
        for cell in list(self.document.findall(nodes.container)):
            if cell.get("nb_element") != "cell_code_output":
                continue
            outputs = [child for child in cell.children if isinstance(child, nodes.Element)]
            for picture, text in pairwise(outputs):
                pictures, texts = formats(picture), formats(text)
                if "image/png" in pictures and "text/markdown" in texts:
                    pictures["image/png"][0]["alt"] = pictures["text/plain"].astext()
                    caption = nodes.caption("", "", *texts["text/markdown"][0].children)
                    cell.remove(text)
                    figure = nodes.figure()
                    cell.replace(picture, figure)
                    figure += [picture, caption]


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_transform(CaptionedFigures)
    return {"parallel_read_safe": True}
