"""The files that forewarn 0.1 gave a project without noting their digests in shipped.json."""

UNRECORDED_DIGESTS = {"Makefile": "70bcfab2e0f3d64f", "README.md": "fe20bced17e98734"}
