"""Resolve plain Markdown, which JupyterLab also understands, as Sphinx would resolve its roles.

``[words](page#label)`` lands on the label and gains its number, and a name from the library in
backticks leads to the reference.
"""

import re
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.builders.latex.nodes import math_reference
from sphinx.transforms import SphinxTransform
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util import logging
from sphinx.util.nodes import make_refnode

logger = logging.getLogger(__name__)


class LinksToAssignments(SphinxTransform):
    """JupyterLab opens such a notebook. It is no page of the site, which offers it for download."""

    default_priority = 500

    def apply(self, **kwargs: Any) -> None:
        for link in list(self.document.findall(addnodes.pending_xref)):
            if link.get("refdomain") == "doc" and link["reftarget"].startswith("assignments/"):
                file = f"/{link['reftarget']}.ipynb"
                link.replace_self(addnodes.download_reference("", "", link[0], reftarget=file))


class LinksToLabels(SphinxPostTransform):
    default_priority = 8  # Before MyST's resolver, which knows only headings.

    def run(self, **kwargs: Any) -> None:
        for link in list(self.document.findall(addnodes.pending_xref)):
            if link["reftype"] == "myst" and link.get("reftargetid"):
                link.replace_self(self.resolve(link))

    def resolve(self, link: addnodes.pending_xref) -> list[nodes.Node]:
        page, label = link["reftarget"], link["reftargetid"]
        words = nodes.inline("", "", *link[0].children)
        home, anchor, number = self.find(label)
        if home != page:
            logger.warning("%s has no label %r", page, label, location=link, type="link")
            return [words]
        if self.app.builder.format == "latex" and anchor.startswith("equation-"):
            return [words, nodes.Text("\N{NBSP}"), math_reference(docname=page, target=label)]
        if number:
            words += nodes.Text(f" ({number})")
        reference = make_refnode(self.app.builder, link["refdoc"], page, anchor, words)
        if self.app.builder.format == "latex" and number.startswith("Exercise"):
            reference["refid"] = anchor  # By which sphinx-exercise knows a link to be its own.
        return [reference]

    def find(self, label: str) -> tuple[str, str, str]:
        """The page that holds a label, its anchor there, and its number if it has one."""

        def number(page: str, counter: str, anchor: str) -> str:
            return ".".join(map(str, self.env.toc_fignumbers[page][counter][anchor]))

        if result := getattr(self.env, "proof_list", {}).get(label):
            page, kind = result["docname"], result["realtype"].title()
            return page, label, f"{kind}\N{NBSP}{number(page, result['countertype'], label)}"
        if exercise := getattr(self.env, "sphinx_exercise_registry", {}).get(label):
            page = exercise["docname"]
            return page, label, f"Exercise\N{NBSP}{number(page, 'exercise', label)}"
        if equation := self.env.domaindata["math"]["objects"].get(label):
            page, anchor = equation[0], nodes.make_id(f"equation-{label}")
            return page, anchor, number(page, "displaymath", anchor)
        page, anchor = self.env.domaindata["std"]["anonlabels"].get(label.lower(), ("", ""))
        return page, anchor, ""


class LinksToTheLibrary(SphinxPostTransform):
    default_priority = 30
    formats = ("html",)

    def run(self, **kwargs: Any) -> None:
        objects = self.env.domaindata["py"]["objects"]
        for literal in list(self.document.findall(nodes.literal)):
            if isinstance(literal.parent, nodes.reference | nodes.title):
                continue
            entry = next(filter(None, map(objects.get, full_names(literal.astext()))), None)
            if entry and entry.docname != self.env.docname:
                link = make_refnode(
                    self.app.builder, self.env.docname, entry.docname, entry.node_id, []
                )
                literal.parent.replace(literal, link)
                link += literal


def full_names(code: str) -> list[str]:
    """What a name or a call, such as ``cl.Matern(1.5)`` or ``check_identity``, may stand for."""
    match = re.fullmatch(r"(?:cl\.|colloc_lib\.)?([\w.]+)(\(.*\))?", code)
    # A bare word such as `value` or `sample` is as likely to be a variable.
    if not match or (code.isalpha() and code.islower() and code != "collocate"):
        return []
    return [
        f"colloc_lib.{module}{match[1]}" for module in ("", "symbolic.", "source.", "plotting.")
    ]


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_transform(LinksToAssignments)
    app.add_post_transform(LinksToLabels)
    app.add_post_transform(LinksToTheLibrary)
    return {"parallel_read_safe": True}
