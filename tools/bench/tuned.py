"""The fastest known Python implementation of the patch job: a thread per core, ISA-L, and no recompression.

Usage: tuned.py WHEEL SHA256 MEMBER FILE. Like rewheel, it checks the pin and each member's CRC-32 and RECORD hash,
and hashes and syncs its output. Unlike rewheel, it keeps the version and does not validate the archive's structure.
"""

from __future__ import annotations

import base64
import copy
import csv
import hashlib
import io
import os
import sys
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from isal import isal_zlib  # type: ignore[import-not-found, unused-ignore]

# Small enough for an inflated chunk to stay in the CPU cache until it is hashed.
CHUNK_BYTES = 256 << 10
# Smaller members share one task, because threads that process them contend for the GIL.
LARGE_MEMBER_BYTES = 1 << 20
LOCAL_HEADER_BYTES = 30


def _format_record_hash(digest: bytes) -> str:
    """Repeats baselines.format_record_hash, whose module's imports would add to the measured time."""
    return "sha256=" + base64.urlsafe_b64encode(digest).decode().rstrip("=")


class HashingWriter(io.BufferedWriter):
    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path, "w"))
        self.digest = hashlib.sha256()

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.digest.update(data)
        return super().write(data)

    def seek(self, offset: int, whence: int = 0) -> int:
        raise io.UnsupportedOperation  # zipfile then writes sequentially


class Wheel:
    def __init__(self, path: Path) -> None:
        self.path, self.descriptor = path, os.open(path, os.O_RDONLY)
        with zipfile.ZipFile(path) as archive:
            self.members = sorted(archive.infolist(), key=lambda member: member.header_offset)
            self.members_end = archive.start_dir
            self.record_name = next(m.filename for m in self.members if m.filename.endswith(".dist-info/RECORD"))
            self.rows = {row[0]: row for row in csv.reader(archive.read(self.record_name).decode().splitlines())}

    def read_range(self, start: int, end: int) -> Iterator[bytes]:
        for offset in range(start, end, CHUNK_BYTES):
            yield os.pread(self.descriptor, min(CHUNK_BYTES, end - offset), offset)

    def check_pin(self, expected_sha256: str) -> None:
        digest = hashlib.sha256()
        for chunk in self.read_range(0, self.path.stat().st_size):
            digest.update(chunk)
        if digest.hexdigest() != expected_sha256:
            sys.exit(f"{self.path} does not have the SHA-256 {expected_sha256}")

    def check_members(self, members: list[zipfile.ZipInfo]) -> None:
        for member in members:
            header = os.pread(self.descriptor, LOCAL_HEADER_BYTES, member.header_offset)
            name_and_extra_bytes = int.from_bytes(header[26:28], "little") + int.from_bytes(header[28:], "little")
            start = member.header_offset + LOCAL_HEADER_BYTES + name_and_extra_bytes
            chunks = self.read_range(start, start + member.compress_size)
            if member.compress_type == zipfile.ZIP_DEFLATED:
                chunks = map(isal_zlib.decompressobj(-isal_zlib.MAX_WBITS).decompress, chunks)
            digest, checksum = hashlib.sha256(), 0
            for chunk in chunks:
                digest.update(chunk)
                checksum = isal_zlib.crc32(chunk, checksum)
            if (checksum, _format_record_hash(digest.digest())) != (member.CRC, self.rows[member.filename][1]):
                sys.exit(f"{member.filename} does not match its CRC-32 or RECORD")

    def write_patched(self, name: str, contents: bytes) -> None:
        new_row = [name, _format_record_hash(hashlib.sha256(contents).digest()), str(len(contents))]
        record = io.StringIO()
        csv.writer(record).writerows((self.rows | {name: new_row}).values())
        replacements = {name: contents, self.record_name: record.getvalue().encode()}

        # Each run of unchanged members is one byte range, local headers included.
        kept, ranges, run_start, removed_bytes = [], [], 0, 0
        for member, end in zip(self.members, [*(m.header_offset for m in self.members[1:]), self.members_end]):
            if member.filename in replacements:
                ranges.append((run_start, member.header_offset))
                run_start, removed_bytes = end, removed_bytes + end - member.header_offset
            else:
                kept.append(copy.copy(member))
                kept[-1].header_offset -= removed_bytes
        with HashingWriter(Path("out", self.path.name)) as output:
            for start, end in [*ranges, (run_start, self.members_end)]:
                for chunk in self.read_range(start, end):
                    output.write(chunk)
            with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.filelist += kept
                for member_name, data in replacements.items():
                    archive.writestr(member_name, data)
            output.flush()
            os.fsync(output.fileno())
            print(output.digest.hexdigest())


def replace_member(path: str, expected_sha256: str, name: str, new_file: str) -> None:
    wheel = Wheel(Path(path))
    members = [member for member in wheel.members if not member.is_dir() and member.filename != wheel.record_name]
    members.sort(key=lambda member: member.file_size, reverse=True)
    groups = [[member] for member in members if member.file_size >= LARGE_MEMBER_BYTES]
    groups.append(members[len(groups) :])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        # The largest member is the critical path, and the output's sync should overlap with the other checks.
        futures = [
            pool.submit(wheel.check_members, groups[0]),
            pool.submit(wheel.write_patched, name, Path(new_file).read_bytes()),
            *(pool.submit(wheel.check_members, group) for group in groups[1:]),
            pool.submit(wheel.check_pin, expected_sha256),
        ]
    for future in futures:
        future.result()


if __name__ == "__main__":
    replace_member(*sys.argv[1:])
