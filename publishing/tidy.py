"""Keeps the built pages free of notices, script errors and stray marks."""

import re

from docutils import nodes
from sphinx.transforms import SphinxTransform


def drop_thebe(app, page, template, context, doctree):
    """Jupyter Book adds Thebe's settings twice, which is a script error."""
    scripts = context.get("script_files", [])
    scripts[:] = [each for each in scripts if "thebe" not in f"{each.filename}{each.attributes}".lower()]


def bind_punctuation(app, doctree, name):
    """A browser would start a line with the comma that follows a formula."""
    for formula in list(doctree.findall(nodes.math)):
        siblings = formula.parent
        place = siblings.index(formula)
        after = siblings[place + 1] if place + 1 < len(siblings) else None
        if isinstance(after, nodes.Text) and (marks := re.match(r"[,.:;?)]+", after)):
            siblings[place + 1] = nodes.Text(after[marks.end() :])
            siblings[place] = nodes.inline(
                "",
                "",
                formula,
                nodes.Text(marks[0]),
                classes=["text-nowrap"],
            )


def skip_tuple_fields(app, what, name, member, skip, options):
    """A named tuple's fields have no documentation but their numbers."""
    return (member.__doc__ or "").startswith("Alias for field") or None


class StraightQuotesInManual(SphinxTransform):
    """Values pasted from the manual must not have curly quotes. The Python reference sets its values as code."""

    default_priority = 100

    def apply(self):
        self.document.settings.smart_quotes = not re.search("/(reference|how-to)/(?!api)", self.env.docname)


def setup(app):
    app.add_transform(StraightQuotesInManual)
    app.connect("html-page-context", drop_thebe, priority=900)
    app.connect("doctree-resolved", bind_punctuation)
    app.connect("autodoc-skip-member", skip_tuple_fields)
    return {"parallel_read_safe": True}
