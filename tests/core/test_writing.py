import errno
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacbound import InputError
from pacbound.core.documents import read_document
from pacbound.core.locks import writing_lock
from pacbound.core.spreadsheet import guard, unguard
from pacbound.core.writing import write_file, write_folder
from tests.wording import naming


def contents():
    return {str(path): path.is_file() and path.read_text() for path in Path().rglob("*")}


def failing(real, at, error):
    calls = iter(range(1, 99))

    def call(*arguments):
        if next(calls) == at:
            raise error
        return real(*arguments)

    return call


@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()]
)
@pytest.mark.parametrize(
    ("owner", "name", "at"),
    [(os, "fsync", 1), (os, "fsync", 2), *((Path, "replace", i) for i in range(1, 5))],
)
def test_a_failure_at_any_step_leaves_the_earlier_result_whole(
    write, monkeypatch, error, owner, name, at
):
    for file in "abc":
        write("old", f"out/{file}")
    before = contents()
    monkeypatch.setattr(owner, name, failing(getattr(owner, name), at, error))
    with pytest.raises(InputError if isinstance(error, OSError) else KeyboardInterrupt):
        write_folder("out", {"a": "new", "b": "new"}, overwrite=True)
    assert contents() == before


def test_a_full_disk_leaves_a_file_as_it_was(write, monkeypatch):
    write("old", "a")
    monkeypatch.setattr(os, "fsync", failing(os.fsync, 1, OSError(errno.ENOSPC, "No space left")))
    with pytest.raises(InputError, match=naming("No space left", "unchanged")):
        write_file("a", "new", overwrite=True)
    assert contents() == {"a": "old"}


def test_overwriting_needs_the_flag_and_spares_other_files(write):
    write("mine", "out/notes")
    with pytest.raises(InputError, match="overwrite=True"):
        write_folder("out", {"a": "new"})
    write_folder("out", {"a": "new"}, overwrite=True)
    assert contents() == {"out": False, "out/notes": "mine", "out/a": "new"}


@pytest.mark.parametrize(
    "name",
    [
        "=1+1",
        "+1",
        "-x",
        "@SUM(A1)",
        "\t=1",
        "007",
        "1e3",
        "1/2",
        "SEPT2",
        "MARCH1",
        "1-Mar",
        "true",
        "'x",
    ],
)
def test_what_a_spreadsheet_would_run_or_rewrite_is_guarded(name):
    assert guard(name) == "'" + name


def test_plain_names_are_left_alone():
    names = ["oak", "Q42", "/m/011k", "marker", "May", "a=b", "2nd street"]
    assert list(map(guard, names)) == names


@settings(max_examples=500)
@given(st.text(max_size=6) | st.text("'=1e -/may", max_size=6))
def test_guarding_is_undone_exactly(name):
    assert unguard(guard(name)) == name


def test_documents(write):
    assert read_document(write('{"a": 1}\r\n'.encode("utf-16"), "a.json")) == read_document(
        write("a = 1", "a.toml")
    )
    for text, message in (
        ('{"a": 1, "a": 2}', "twice"),
        ("[1]", "one object"),
        ("[" * 99_999, "not valid"),
        (" " * 2**21, "larger than"),
    ):
        with pytest.raises(InputError, match=message):
            read_document(write(text, "a.json"))


def test_the_lock_admits_one_writer_at_a_time_and_leaves_no_file(write):
    counter = write("0", "counter")

    def add_one(_):
        with writing_lock(Path()):
            write_file(counter, str(int(counter.read_text()) + 1), overwrite=True)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(add_one, range(200)))
    assert contents() == {"counter": "200"}


def test_a_folder_is_checked_without_a_temporary_file(here, monkeypatch):
    """On Windows, making one in a read-only folder is tried again almost without end."""
    monkeypatch.delattr("tempfile.TemporaryFile")
    write_file("a", "new")
    with pytest.raises(InputError, match="cannot write"):
        write_file("a/b", "new")
