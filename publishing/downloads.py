"""Sphinx extension: what readers take away. Notebooks, the package's wheel, and buttons that lead to the repository."""

import shutil
from pathlib import Path

import nbformat
from hatchling.builders.wheel import WheelBuilder

from publishing import addresses, notebooks, sources


def offer_wheel(app, config):
    """Pages write `{{ wheel }}` for a link to it, and `{{ wheel_name }}` for its name."""
    folder = sources.ROOT / "_build" / "wheel"
    shutil.rmtree(folder, ignore_errors=True)
    [wheel] = map(Path, WheelBuilder(str(sources.ROOT)).build(directory=str(folder), versions=["standard"]))
    config.myst_substitutions |= {
        "wheel": f"{{download}}`{wheel.name} </{wheel.relative_to(sources.ROOT).as_posix()}>`",
        "wheel_name": wheel.name,
        "repository": f"<{addresses.repository()}>" if addresses.repository() else "the repository",
    }


def set_buttons(app, config):
    # A top bar would hold only a second search box, and its hidden menu button would take the visible one's clicks.
    config.html_theme_options["navbar_persistent"] = []
    if repository := addresses.repository():
        config.html_theme_options |= {
            "repository_url": repository,
            "repository_branch": addresses.branch(),
            "repository_provider": "github",
            "use_repository_button": True,
            "use_source_button": True,
            "use_issues_button": True,
        }


def offer_notebook(app, name, template, context, doctree):
    if doctree is None or not sources.is_notebook(page := Path(app.env.doc2path(name))):
        return
    file = f"notebooks/{page.stem}.ipynb"
    Path(app.outdir, file).parent.mkdir(exist_ok=True)
    nbformat.write(notebooks.notebook(page), Path(app.outdir, file))

    [menu] = [each for each in context["header_buttons"] if each.get("label") == "download-buttons"]
    # In place of the page's source, which does not run alone.
    menu["buttons"][0] |= {
        "url": context["pathto"](file, resource=True),
        "text": ".ipynb",
        "tooltip": "Download this chapter as a notebook",
        "label": "download-notebook-button",
    }
    if binder := addresses.binder(f"{page.stem}.ipynb"):
        launch = {"type": "link", "url": binder, "tooltip": "Run on Binder", "icon": "fas fa-rocket", "label": "binder"}
        context["header_buttons"].insert(0, launch)


def setup(app):
    app.connect("config-inited", offer_wheel)
    app.connect("config-inited", set_buttons)
    app.connect("html-page-context", offer_notebook, priority=900)
    return {"parallel_read_safe": True}
