"""Where the repository and the site are, as the environment says. GitHub Actions sets all but BOOK_URL by itself."""

import os


def repository() -> str | None:
    name = os.environ.get("GITHUB_REPOSITORY")
    return name and f"{os.environ.get('GITHUB_SERVER_URL', 'https://github.com')}/{name}"


def branch() -> str:
    return os.environ.get("GITHUB_REF_NAME", "main")


def binder(notebook: str) -> str | None:
    name = os.environ.get("GITHUB_REPOSITORY")
    return name and f"https://mybinder.org/v2/gh/{name}/{branch()}?urlpath=lab/tree/notebooks/{notebook}"


def published(page: str) -> str | None:
    site = os.environ.get("BOOK_URL")
    return site and f"{site.rstrip('/')}/{page}.html"
