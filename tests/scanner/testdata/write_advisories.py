"""Writes advisories as offline databases of grype and osv-scanner, and prints the environment that selects them.

Usage: write_advisories.py DIRECTORY PROJECT FIXED_VERSION ID,ALIAS...
"""

import json
import os
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

# The columns of grype's schema 6 that a match reads. `grype db import` adds the rest.
GRYPE_SCHEMA = """
create table db_metadata(build_timestamp datetime, model integer, revision integer, addition integer);
create table providers(id text primary key);
create table blobs(id integer primary key, value text);
create table packages(id integer primary key, ecosystem text, name text);
create table vulnerability_handles(id integer primary key, name text, status text, provider_id text, blob_id integer);
create table affected_package_handles(
    id integer primary key, vulnerability_id integer, package_id integer, blob_id integer);
insert into db_metadata values(datetime('now'), 6, 1, 0);
insert into providers values('github');
"""


def write_grype_database(path: Path, project: str, fixed_version: str, advisories: list[list[str]]) -> None:
    ranges = {"ranges": [{"version": {"type": "python", "constraint": f"<{fixed_version}"}}]}
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(GRYPE_SCHEMA)
        database.execute("insert into packages values(1, 'python', ?)", [project])
        database.execute("insert into blobs values(1, ?)", [json.dumps(ranges)])
        for row_id, ids in enumerate(advisories, 2):
            database.execute("insert into blobs values(?, ?)", [row_id, json.dumps({"id": ids[0]})])
            database.execute(
                "insert into vulnerability_handles values(?, ?, 'active', 'github', ?)", [row_id, ids[0], row_id]
            )
            database.execute("insert into affected_package_handles values(?, ?, 1, 1)", [row_id, row_id])


def write_osv_database(path: Path, project: str, fixed_version: str, advisories: list[list[str]]) -> None:
    affected = {
        "package": {"ecosystem": "PyPI", "name": project},
        "ranges": [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": fixed_version}]}],
    }
    path.parent.mkdir(parents=True)
    with zipfile.ZipFile(path, "w") as archive:
        for ids in advisories:
            advisory = {"id": ids[0], "aliases": ids[1:], "modified": "2025-01-01T00:00:00Z", "affected": [affected]}
            archive.writestr(f"{ids[0]}.json", json.dumps(advisory))


def main() -> None:
    directory, project, fixed_version = Path(sys.argv[1]).resolve(), sys.argv[2], sys.argv[3]
    advisories = [argument.split(",") for argument in sys.argv[4:]]
    environment = {
        "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY": str(directory),
        "GRYPE_DB_CACHE_DIR": str(directory / "grype"),
        "GRYPE_DB_AUTO_UPDATE": "false",
        "GRYPE_CHECK_FOR_APP_UPDATE": "false",
    }
    write_osv_database(directory / "osv-scanner/PyPI/all.zip", project, fixed_version, advisories)
    write_grype_database(directory / "vulnerability.db", project, fixed_version, advisories)
    subprocess.run(
        ["grype", "db", "import", directory / "vulnerability.db"],
        env=os.environ | environment,
        stdout=sys.stderr,
        check=True,
    )
    for name, value in environment.items():
        print(f"{name}={value}")


if __name__ == "__main__":
    main()
