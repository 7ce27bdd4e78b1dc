"""Says which variant is installed."""

from importlib.metadata import version


def main() -> None:
    print("model-connect", version("model-connect"))
