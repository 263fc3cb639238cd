"""The `uqcore` command. Its modules import the rest of the package lazily, so that --help is quick."""

import sys

lazy from uqcore.cli.commands import app
lazy from uqcore.cli.printing import complain
lazy from uqcore.records import InputError


def main() -> None:
    try:
        app()
    except (ValueError, OSError) as error:
        if not isinstance(error, InputError | OSError):
            raise
        complain(str(error))
        sys.exit(1)
