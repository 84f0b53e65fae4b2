"""Checksums, backups, migrations, and the data directory."""

import shutil
import sqlite3
import stat
import struct
from contextlib import closing

import pytest

from support.corruption import (
    corrupt_repeatedly,
    populate,
    read_responses,
    restore_backup,
    run_cosmod,
)
from support.harness import ROOT, Client, Daemon
from support.workload import GALAXIES

STORED_VALUE = struct.pack("<q", 2**50 + 5000)  # of the catalogue "sequence"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A stopped daemon, the token of its user bob, its backup and its responses."""
    with Daemon(tmp_path_factory.mktemp("original") / "data") as daemon:
        bob = populate(daemon)
        backup = daemon.admin.get("/v1/admin/backup").content
        return daemon, bob.token, backup, read_responses(daemon, bob)


@pytest.fixture
def data_dir(original, tmp_path):
    return shutil.copytree(original[0].data_dir, tmp_path / "data")


@pytest.fixture
def connect_bob(original):
    return lambda daemon: Client(daemon, "bob", original[1])


def flip_bit(content, pattern):
    offset = content.index(pattern)
    return content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :]


def execute_sql(data_dir, script):
    with closing(sqlite3.connect(data_dir / "cosmod.db")) as database:
        database.executescript(script)


def read_directory(directory):
    files = {path.name: path.is_file() and path.read_bytes() for path in directory.iterdir()}
    return stat.S_IMODE(directory.stat().st_mode), files


def test_random_corruption_never_changes_a_response_unnoticed(tmp_path):
    assert corrupt_repeatedly(tmp_path, 24, seed=1).total() == 24


SEQUENCE_ID = "(SELECT id FROM resources WHERE name = 'sequence')"
SEQUENCE_PARTS = f"parts WHERE resource = {SEQUENCE_ID}"


@pytest.mark.parametrize(
    ("script", "remedy"),
    [
        (None, "delete"),
        (None, "replace"),
        (f"DELETE FROM {SEQUENCE_PARTS} AND key = 'chunk/1'", "replace"),
        (f"DELETE FROM pieces WHERE part IN (SELECT id FROM {SEQUENCE_PARTS})", "delete"),
        (f"""UPDATE resources SET summary = '{{"rows": 1}}' WHERE id = {SEQUENCE_ID}""", "delete"),
    ],
    ids=range(5),
)
def test_damaged_resource_is_named_and_can_be_removed(
    data_dir, start_daemon, connect_bob, script, remedy
):
    path = data_dir / "cosmod.db"
    if script:
        execute_sql(data_dir, script)
    else:
        path.write_bytes(flip_bit(path.read_bytes(), STORED_VALUE))
    assert "bob:sequence" in run_cosmod(data_dir, "--check").stderr
    daemon = start_daemon(data_dir=data_dir)
    bob = connect_bob(daemon)
    problem = bob.get("/v1/catalogues/sequence/rows?format=csv", expect=500).json()
    assert problem["code"] == "corrupt" and 'catalogue "sequence"' in problem["detail"]
    assert "sequence" in daemon.read_log()
    assert "bob:sequence" in daemon.admin.get("/v1/admin/backup", expect=500).json()["detail"]
    assert bob.get("/v1/catalogues/galaxies/rows").json()["count"] == 300
    if remedy == "delete":
        bob.delete("/v1/catalogues/sequence", expect=204)
    else:
        assert bob.upload("sequence", GALAXIES, replace="true")["rows"] == 300
    daemon.admin.get("/v1/admin/backup", expect=200)


@pytest.mark.parametrize(
    ("script", "table"),
    [
        ("UPDATE users SET admin = 1", "users"),
        ("UPDATE tokens SET owner = 1", "tokens"),
        ("INSERT INTO readers SELECT id, 0 FROM resources", "readers"),
        ("DELETE FROM readers", "readers"),
        ("DELETE FROM resources WHERE name = 'm'", "resources"),
        ("UPDATE jobs SET phase = 'ERROR' WHERE id = 1", "jobs"),
    ],
)
def test_altered_record_prevents_start_until_repair(
    data_dir, start_daemon, connect_bob, script, table
):
    execute_sql(data_dir, script)
    assert f"of the table {table}" in run_cosmod(data_dir, "--check").stderr
    assert "--repair" in run_cosmod(data_dir).stderr
    result = run_cosmod(data_dir, "--repair")
    assert result.returncode == 0, result.stderr
    daemon = start_daemon(data_dir=data_dir)
    daemon.admin.get("/v1/catalogues/bob:sequence", expect=404)
    expected_status = {"users": 403, "tokens": 401}.get(table, 200)
    connect_bob(daemon).get("/v1/catalogues/sequence/rows", expect=expected_status)
    assert connect_bob(daemon).get("/v1/admin/integrity", expect=None).status_code in (401, 403)


@pytest.mark.parametrize("is_removed", [False, True])
def test_damaged_write_ahead_log_prevents_start(start_daemon, is_removed):
    daemon = start_daemon()
    daemon.stop()
    daemon.start()
    daemon.admin.upload("t", f"n\n{2**50 + 5000}\n")
    daemon.kill()
    path = daemon.data_dir / "cosmod.db-wal"
    if STORED_VALUE not in path.read_bytes():
        pytest.skip("a checkpoint preceded the kill")
    path.write_bytes(b"" if is_removed else flip_bit(path.read_bytes(), STORED_VALUE))
    assert "write-ahead log was damaged" in run_cosmod(daemon.data_dir, "--check").stderr


def test_restored_backup_gives_the_same_responses(original, start_daemon, connect_bob, tmp_path):
    source, _, backup, expected = original
    assert restore_backup(backup, tmp_path / "data").returncode == 0
    assert "already contains" in restore_backup(backup, tmp_path / "data").stderr
    assert [path.name for path in tmp_path.glob("data.*")] == ["data.backup"]
    shutil.copy(source.data_dir / "admin.token", tmp_path / "data")
    daemon = start_daemon(data_dir=tmp_path / "data")
    assert read_responses(daemon, connect_bob(daemon)) == expected


@pytest.mark.parametrize("cut_size", [1, 16, 100, 16000, 32768 + 16, 10**9])
def test_truncated_backup_is_rejected(original, tmp_path, cut_size):
    assert restore_backup(original[2][:-cut_size], tmp_path / "data").returncode == 1
    assert not list((tmp_path / "data").glob("cosmod.db*"))


@pytest.mark.parametrize(
    ("pattern", "message"),
    [(STORED_VALUE, "bob:sequence"), (bytes(1000), "checksum")],
    ids=range(2),
)
def test_backup_with_flipped_bit_is_rejected(original, tmp_path, pattern, message):
    result = restore_backup(flip_bit(original[2], pattern), tmp_path / "data")
    assert result.returncode == 1 and message in result.stderr


def write_old_database(source_path, path, version):
    """Copies the rows of a current database into the columns that schema `version` has."""
    with closing(sqlite3.connect(path)) as database:
        for script in sorted((ROOT / "schema").glob("*.sql"))[:version]:
            database.executescript(script.read_text())
        database.executescript(
            f"PRAGMA application_id = 0x436f736d; PRAGMA user_version = {version}"
        )
        database.execute("ATTACH ? AS source", (str(source_path),))
        query = (
            "SELECT name FROM main.sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite*'"
        )
        for (table,) in database.execute(query).fetchall():
            columns = ", ".join(row[1] for row in database.execute(f"PRAGMA table_info({table})"))
            database.execute(f"INSERT INTO main.{table} SELECT {columns} FROM source.{table}")
        database.commit()


@pytest.mark.parametrize("version", [1, 2])
def test_migration_adds_the_checksums_of_a_new_write(
    original, data_dir, start_daemon, connect_bob, tmp_path, version
):
    write_old_database(data_dir / "cosmod.db", tmp_path / "old.db", version)
    backup = (tmp_path / "old.db").read_bytes()
    assert restore_backup(backup[:-100], tmp_path / "migrated").returncode == 1
    assert restore_backup(backup, tmp_path / "migrated").returncode == 0
    daemon, reference = (start_daemon(data_dir=path) for path in (tmp_path / "migrated", data_dir))
    responses = read_responses(daemon, connect_bob(daemon))
    for key in (key for key in responses if "/rows" in key or "/export" in key or "npy" in key):
        assert responses[key] == original[3][key]
    for path in ("/v1/catalogues", "/v1/models", "/v1/chains"):
        actual, expected = (
            [item["checksum"] for item in connect_bob(server).get(path).json()["results"]]
            for server in (daemon, reference)
        )
        assert actual == expected
    assert daemon.admin.get("/v1/admin/integrity").json()["ok"]


def test_empty_database_is_rejected_unmodified(data_dir):
    (data_dir / "cosmod.db").write_bytes(b"")
    contents = read_directory(data_dir)
    result = run_cosmod(data_dir)
    assert result.returncode == 1 and "cosmod.db is empty" in result.stderr
    assert read_directory(data_dir) == contents


def test_missing_database_is_rejected_and_can_be_restored(original, data_dir):
    (data_dir / "cosmod.db").unlink()
    contents = read_directory(data_dir)
    assert "no cosmod.db" in run_cosmod(data_dir).stderr
    assert read_directory(data_dir) == contents
    assert restore_backup(original[2], data_dir).returncode == 0


@pytest.mark.parametrize("name", ["url", "admin.token", ".bashrc"])
def test_directory_with_other_files_is_rejected_unmodified(tmp_path, name):
    tmp_path.chmod(0o755)
    (tmp_path / name).write_text("mine")
    result = run_cosmod(tmp_path)
    assert result.returncode == 1 and name in result.stderr
    assert read_directory(tmp_path) == (0o755, {name: b"mine"})


@pytest.mark.parametrize("change", [{"disabled": True, "admin": False}, {"admin": False}])
def test_start_without_token_file_does_not_restore_admin(start_daemon, change):
    daemon = start_daemon()
    other = daemon.create_user(admin=True)
    old_client = Client(daemon, "admin", daemon.admin.post("/v1/tokens").json()["token"])
    other.request("PATCH", "/v1/users/admin", json=change)
    daemon.stop()
    (daemon.data_dir / "admin.token").unlink()
    daemon.start()
    old_client.get("/v1/admin/integrity", expect=403)
    assert not (daemon.data_dir / "admin.token").exists()
    assert run_cosmod(daemon.data_dir, "--new-admin-token").returncode == 0
    token = (daemon.data_dir / "admin.token").read_text().strip()
    Client(daemon, "admin", token).get("/v1/admin/integrity")
