"""Files anywhere below a folder, since each mirror and unzipper nests a set in its own way."""

from pathlib import Path

from uqcore.records import InputError


def find(source: Path, pattern: str) -> dict[str, Path]:
    """By stem, and never empty. Of two copies the first counts, and failed downloads and macOS's `._` files do not."""
    whole = (path for path in source.rglob(pattern) if path.is_file() and path.suffix not in (".bad", ".part"))
    paths = sorted((path for path in whole if path.name[0] != "."), reverse=True)
    if not paths:
        raise InputError(f"{source} holds no {pattern}. Run `uqcore data get`, or name the folder of the original set.")
    return {path.stem: path for path in paths}
