"""The reference of the Python API."""


def pages() -> dict[str, str]:
    return {}
