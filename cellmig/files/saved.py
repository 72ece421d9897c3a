"""Writing files whole or not at all, and results as netCDF in ArviZ's group layout."""

import os
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 2


def check_writable(path: str | PathLike[str], *, overwrite: bool) -> None:
    """Refuse a file that could not be written, or that would replace an earlier one unasked."""
    with _stage(Path(path).parent):
        if Path(path).is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if Path(path).exists():
            if not overwrite:
                raise InputError(f"{path} exists already. Choose another name, or replace it with --overwrite.")
            Path(path).open("ab").close()  # Windows refuses while a spreadsheet has it open


@contextmanager
def staging_folder(folder: Path, *, outdated: Collection[str] = ()) -> Iterator[Path]:
    """Yield an empty folder. If the block ends without an error, its files move into `folder`, all or none.

    The files of `folder` that are named in `outdated` go at the same time.
    """
    with _stage(folder) as stage:
        new = stage / "new"
        new.mkdir()
        yield new
        if folder.exists():
            _exchange(folder, new, sorted({*outdated, *(file.name for file in new.iterdir())}), backups=stage)
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            new.rename(folder)


@contextmanager
def _stage(folder: Path) -> Iterator[Path]:
    """A passing folder on the file system of `folder`, so that moves from one to the other are atomic.

    `tempfile` will not do. On Windows, files inherit its private permissions, and it never gives up when refused.
    """
    nearest = next(place for place in [folder.absolute(), *folder.absolute().parents] if os.path.lexists(place))
    stage = nearest / f".cellmig-{secrets.token_hex(8)}"
    try:
        stage.mkdir()
        yield stage
    except OSError as error:
        refused = Path(error.filename2 or error.filename or stage)
        if isinstance(error, PermissionError) and os.path.isfile(folder / refused.name):  # noqa: PTH113  (never raises)
            raise InputError(
                f"Cannot replace {folder / refused.name}. If it is open in another program, close it and try again."
            ) from error
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _exchange(folder: Path, new: Path, names: list[str], *, backups: Path) -> None:
    """Make these `names` in `folder` what they are in `new`. After a failure or Ctrl-C, put back what was there."""
    earlier = backups / "earlier"
    earlier.mkdir()
    for name in names:
        if (folder / name).exists():
            shutil.copy2(folder / name, earlier / name)
    done = []
    try:
        for name in names:
            _take(name, new, folder)
            done.append(name)
    except BaseException:
        for name in done:
            _take(name, earlier, folder)
        raise


def _take(name: str, source: Path, folder: Path) -> None:
    if (source / name).exists():
        (source / name).replace(folder / name)
    else:
        (folder / name).unlink(missing_ok=True)


@contextmanager
def staged_file(path: str | PathLike[str], *, overwrite: bool) -> Iterator[Path]:
    """Yield a place to write to, which becomes `path` only if the block ends without an error."""
    check_writable(path, overwrite=overwrite)
    with staging_folder(Path(path).parent) as stage:
        yield stage / Path(path).name


def write_tree(tree: "xr.DataTree", path: str | PathLike[str], *, overwrite: bool) -> None:
    """Save a result's tree, stamped with the format version."""
    stamped = tree.copy()
    stamped.attrs["format_version"] = FORMAT_VERSION
    with staged_file(path, overwrite=overwrite) as staged:
        # HDF5 crashes the process when a disk fills, so it writes to memory.
        stamped.to_netcdf(contents := BytesIO(), engine="h5netcdf")
        staged.write_bytes(contents.getbuffer())


def read_tree(path: str | PathLike[str]) -> tuple["xr.DataTree", int]:
    """Load what `write_tree` saved, wholly into memory, and the version of its format."""
    import xarray as xr

    try:
        with xr.open_datatree(Path(path), engine="h5netcdf", decode_times=False, decode_timedelta=False) as opened:
            tree = opened.load()
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot read it as a saved result ({error}).") from error
    version = tree.attrs.pop("format_version", None)
    if version is None:
        raise InputError(f"{path} is a netCDF file, but not a result that cellmig saved.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this cellmig reads up to {FORMAT_VERSION}. Upgrade cellmig."
        )
    return tree, int(version)
