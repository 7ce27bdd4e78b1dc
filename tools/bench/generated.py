"""Synthetic wheels: small ones to populate a lock file, and large ones that require ZIP64."""

import hashlib
import random
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from bench.baselines import format_record_hash

# Pairs of member name and content chunks: a list, or an iterator for random data of any size.
Members = Iterable[tuple[str, Iterable[bytes]]]


def write_wheel(directory: Path, name: str, members: Members, requires: Iterable[str] = (), tag: str = "any") -> Path:
    path, info, rows = directory / f"{name}-1.0-py3-none-{tag}.whl", f"{name}-1.0.dist-info", []
    headers = ["Metadata-Version: 2.1", f"Name: {name}", "Version: 1.0", *(f"Requires-Dist: {r}" for r in requires)]
    documents = {
        "METADATA": "\n".join(headers) + "\n",
        "WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: {str(tag == 'any').lower()}\nTag: py3-none-{tag}\n",
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        for member, chunks in [*members, *((f"{info}/{file}", [text.encode()]) for file, text in documents.items())]:
            digest, size, is_random = hashlib.sha256(), 0, isinstance(chunks, Iterator)
            wheel.compresslevel = 0 if is_random else 6  # Higher levels also store random data, but slowly.
            with wheel.open(member, "w", force_zip64=is_random) as sink:
                for chunk in chunks:
                    digest.update(chunk)
                    size += sink.write(chunk)
            rows.append(f"{member},{format_record_hash(digest.digest())},{size}\n")
        wheel.writestr(f"{info}/RECORD", "".join(rows) + f"{info}/RECORD,,\n")
    return path


def generate_modules(package: str, count: int) -> Members:
    return [(f"{package}/part{n // 1000}/module{n}.py", [b"VALUE = %d\n" % n]) for n in range(count)]


def generate_random_data(mebibytes: int) -> Iterator[bytes]:
    # Deflate's window is 32 KiB, so it cannot compress a repeated 1 MiB chunk.
    chunk = random.Random(0).randbytes(1 << 20)
    return (chunk for _ in range(mebibytes))


def generate_library(mebibytes: int) -> Iterator[bytes]:
    """Yields a real ELF file with random data before its section headers; an edit refuses data after them."""
    program = bytearray(Path(shutil.which("zip") or "zip").read_bytes())
    field = slice(40, 48)  # e_shoff in a 64-bit file
    section_headers = program[int.from_bytes(program[field], "little") :]
    program[field] = (len(program) + (mebibytes << 20)).to_bytes(8, "little")
    yield bytes(program)
    yield from generate_random_data(mebibytes)
    yield bytes(section_headers)
