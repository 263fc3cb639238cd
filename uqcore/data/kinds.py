"""What kind of case a manifest holds, and which of its columns are clinical."""

from collections.abc import Collection

from uqcore.cases import beats, clinical
from uqcore.cases.modalities import MODALITIES, modality
from uqcore.data.manifest import Manifest
from uqcore.records import Column, InputError, Settings


def kind_of(manifest: Manifest, settings: Settings) -> str:
    """What its first file reads as."""
    if manifest.tabular:
        return "beats" if beats.are_beats(manifest.others) else "table"
    named = manifest.rows["file"][manifest.rows["file"] != ""]
    if named.empty:
        return "table"
    errors = []
    for name, kind in MODALITIES.items():
        if not kind.fused and not kind.from_rows:
            try:
                kind.read(manifest.path(named.iloc[0]), settings)
            except InputError as error:
                errors.append(str(error))
            else:
                return name
    # The reader that got furthest says more than those that only name another kind.
    cause = next((error for error in errors if not error.startswith(("This is", "This kind"))), errors[0])
    raise InputError(f"Row {named.index[0]}, {named.iloc[0]}: {cause}")


def parts_of(
    manifest: Manifest,
    settings: Settings,
    takes: str | None = None,
    columns: Collection[str] | None = None,
    categories: Collection[str] = (),
) -> tuple[str, tuple[Column, ...]]:
    """What a model of it takes, and its columns. By default, a picture or a video is joined to any clinical ones."""
    others = manifest.others
    if columns is not None:
        spelt = {clinical.key_of(name): name for name in others}
        for unknown in (name for name in columns if clinical.key_of(name) not in spelt):
            raise InputError(f"The manifest has no column '{unknown}'.")
        others = others[list(dict.fromkeys(spelt[clinical.key_of(name)] for name in columns))]
    kind = takes or kind_of(manifest, settings)
    modality(kind)
    joinable = takes is None and f"{kind}+table" in MODALITIES
    found = clinical.describe(others, categories, columns is not None) if joinable or kind.endswith("table") else ()
    if kind.endswith("table") and not found:
        raise InputError("The manifest has no clinical columns to learn from. Names, ids and notes do not count.")
    return f"{kind}+table" if joinable and found else kind, found
