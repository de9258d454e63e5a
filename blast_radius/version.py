"""The release number. It is kept here because reading installed metadata would slow `--version`."""

VERSION = "0.1.0"
