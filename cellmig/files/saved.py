"""Writing files whole or not at all, and results as netCDF in ArviZ's group layout."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 2


def check_writable(path: str | PathLike[str], *, overwrite: bool) -> None:
    """Refuse a file that could not be written, or that would replace an earlier one unasked."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if Path(path).exists() and not overwrite:
        raise InputError(f"{path} exists already. Choose another name, or replace it with --overwrite.")
    folder = next(parent for parent in Path(path).absolute().parents if parent.exists())
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {folder} takes no new files ({error.strerror}).") from error


@contextmanager
def staging_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files move into `folder` only if the block ends without an error."""
    # The nearest folder that exists is on the same file system, so the moves are atomic.
    nearest = next(place for place in [folder.absolute(), *folder.absolute().parents] if place.exists())
    stage = Path(tempfile.mkdtemp(prefix=".cellmig-", dir=nearest))
    try:
        files = stage / "files"  # unlike the stage, this has the user's usual permissions
        files.mkdir()
        yield files
        if folder.exists():
            for file in files.iterdir():
                file.replace(folder / file.name)
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            files.rename(folder)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(stage)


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
        stamped.to_netcdf(staged, engine="h5netcdf")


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
