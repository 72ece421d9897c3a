"""A kept run is served only while it is current."""

import pytest
from nbclient.exceptions import CellExecutionError

from publishing import runs

HEAD = "---\nkernelspec: {display_name: Python 3, language: python, name: python3}\n---\n\n"
CHAPTER = """\
# Counting

```{code-cell}
import os
count = len(os.listdir()) + 1
```

First {eval}`count`.

```{code-cell}
count += 1
```

Then {eval}`count`.
"""


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    good, bad = folder / "good.md", folder / "bad.md"
    good.write_text(HEAD + CHAPTER)
    bad.write_text(HEAD + CHAPTER.replace("count += 1", "1 / 0"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runs, "RUNS", folder / "runs")
        yield good, bad, dict(runs.run_stale([bad, good]))


def edited(chapter, folder, old, new):
    (folder / chapter.name).write_text(chapter.read_text().replace(old, new))
    return folder / chapter.name


def test_prose_quotes_the_value_that_held_where_it_stands_in_an_empty_folder(ran):
    replay = runs.Replay(ran[0])
    assert [replay.value("count")[0].data["text/plain"] for _ in range(2)] == ["1", "2"]


def test_a_failure_is_reported_and_not_kept(ran):
    _, bad, outcomes = ran
    assert isinstance(outcomes[bad], CellExecutionError) and runs.last_run(bad) is None


def test_an_edit_to_prose_reruns_nothing(ran, tmp_path):
    assert list(runs.run_stale([edited(ran[0], tmp_path, "First", "At first")])) == []


@pytest.mark.parametrize(("old", "new"), [("+= 1", "+= 2"), ("Then {eval}`count`", "Then {eval}`-count`")])
def test_an_edit_to_code_or_to_a_quoted_number_makes_the_run_stale(ran, tmp_path, old, new):
    assert runs.current_run(edited(ran[0], tmp_path, old, new)) is None


def test_a_change_to_the_package_makes_the_run_stale(ran, monkeypatch):
    monkeypatch.setattr(runs, "digest", lambda *folders: "another")
    monkeypatch.setattr(runs, "surroundings", runs.surroundings.__wrapped__)
    assert runs.Replay(ran[0]).outputs("count") == []


def test_the_digest_sees_every_file_but_caches(tmp_path):
    (tmp_path / "deep" / "__pycache__").mkdir(parents=True)
    digests = [runs.digest(tmp_path)]
    for name, text in [("deep/a.csv", "1"), ("deep/a.csv", "2"), ("deep/__pycache__/a.nbi", "3")]:
        (tmp_path / name).write_text(text)
        digests.append(runs.digest(tmp_path))
    assert len(set(digests)) == 3 and digests[-1] == digests[-2]
