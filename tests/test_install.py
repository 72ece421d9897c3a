"""The package as users install it: outside the checkout, without the book's tools, following the docs."""

import os
import re
import shutil
import subprocess
import tomllib
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "chapters/reference/examples.md",
    *sorted((ROOT / "chapters" / "how-to").glob("*.md")),
]


def run(command, environment, folder):
    variables = os.environ | {"PATH": f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", command], cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    assert not re.search(r"\.py:\d+: (Future|Deprecation)Warning", done.stderr), done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    venv.create(folder / "venv", with_pip=True)
    run(f"pip wheel --quiet --no-deps '{ROOT}' && pip install --quiet cellmig-*.whl", folder / "venv", folder)
    return folder / "venv"


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    return tmp_path


def the_fits_write_reports(environment, folder):
    run(
        "cellmig scratch fit data/scratch.csv --spacing 24 --select group=control --simulations 3000 --out a",
        environment,
        folder,
    )
    run("cellmig spheroid fit data/spheroids.csv --select spheroid=C1 --out b", environment, folder)
    run("cellmig wound fit data/wounds.csv --control control --out c", environment, folder)
    return all(
        (folder / out / name).stat().st_size for out in "abc" for name in ("report.html", "summary.csv", "result.nc")
    )


def test_the_wheel_works_without_the_books_tools(environment, folder):
    assert not re.search("jupyter|sphinx|pytest|dask", run("pip list", environment, folder), re.IGNORECASE)
    assert the_fits_write_reports(environment, folder)
    assert "pc3_scratch" in run(
        "python -c 'from cellmig import datasets as d; print(d.CHECKSUMS.read_text())'", environment, folder
    )


def test_the_lowest_allowed_versions_work(folder):
    lowest = folder / "lowest"
    venv.create(lowest, with_pip=True)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    needs = project["dependencies"] + project["optional-dependencies"]["cluster"]
    (folder / "lowest.txt").write_text("\n".join(need.replace(">=", "==") for need in needs))
    run(f"pip install --quiet --no-compile --requirement lowest.txt '{ROOT}'", lowest, folder)
    assert "--spacing" in run("cellmig scratch fit --help", lowest, folder)
    assert the_fits_write_reports(lowest, folder)


def test_a_git_url_works(environment, folder):
    run(f"pip install --quiet --force-reinstall --no-deps 'git+{ROOT.as_uri()}'", environment, folder)
    assert the_fits_write_reports(environment, folder)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_commands_of_the_docs_run(page, environment, folder, request):
    """Blocks marked bash or python are run. CI itself runs the README's lines for make, and pip's ran above."""
    blocks = re.findall(r"^```(bash|python)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    if not os.environ.get("CELLMIG_DATA"):  # tests never download
        blocks = [(language, code) for language, code in blocks if "datasets" not in code]
    if not blocks:
        pytest.skip("no commands")
    script = "\n".join(code for language, code in blocks if language == "python")
    if "dask" in script:
        run("pip install --quiet 'dask[distributed]'", environment, folder)
    for language, code in blocks:
        if "scratchIBM" in code:
            shutil.copytree(request.getfixturevalue("public_data") / "pc3_scratch", folder / "scratchIBM/Data/wells")
        if language == "bash" and (lines := re.findall(r"^cellmig (?:.*\\\n)*.*", code, re.MULTILINE)):
            run("\n".join(lines), environment, folder)
    (folder / "script.py").write_text(script, "utf-8")
    run("python script.py", environment, folder)
