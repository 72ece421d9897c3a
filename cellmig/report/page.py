"""A result as HTML. Every name from a user's file passes through the templates' autoescape."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..result import Result
from .answer import Answer
from .figures import Drawn

_TEMPLATES = Environment(
    loader=PackageLoader("cellmig.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def report_html(result: Result, figures: list[Drawn]) -> str:
    """A page that needs no other file and no network."""
    return _TEMPLATES.get_template("report.html").render(result=result, answer=Answer.of(result), figures=figures)


def notebook_html(result: Result) -> str:
    """The page's text and tables, in the notebook's own colours."""
    return _TEMPLATES.get_template("notebook.html").render(result=result, answer=Answer.of(result))
