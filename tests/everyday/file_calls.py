"""Python's file calls in the current directory, which argv[1] shows through another mount."""
import fcntl
import importlib
import mmap
import os
import queue
import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path

from watchdog.events import FileSystemEventHandler
from watchdog.observers import Observer

other = Path(sys.argv[1])


def catch_up():
    descriptor = os.open(other, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


def check_files(work):
    file = work / "file"
    file.write_text("one\n")
    with file.open("a") as stream:
        stream.write("two\n")
    with file.open("r+") as stream:
        stream.seek(4)
        stream.write("TWO")
        stream.seek(0)
        assert stream.read() == "one\nTWO\n"
        stream.truncate(7)
    with file.open("rb") as stream:
        with mmap.mmap(stream.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ) as view:
            assert view[:] == b"one\nTWO"
    with tempfile.TemporaryFile(dir=work) as stream:
        stream.write(b"unnamed")
        stream.seek(0)
        assert stream.read() == b"unnamed"
    shutil.copytree(work, "copy")
    assert os.stat("copy/file").st_mtime == file.stat().st_mtime
    shutil.move("copy", work / "moved")
    catch_up()
    assert (other / work / "moved/file").read_text() == "one\nTWO"
    assert shutil.disk_usage(work).free > 0


def check_locks(work):
    with open(work / "file", "r+") as mine, open(other / work / "file", "r+") as theirs:
        fcntl.lockf(mine, fcntl.LOCK_EX)
        try:
            fcntl.lockf(theirs, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
    raise AssertionError("two hosts held one lock")


def check_imports(work):
    """The importer lists a directory again only if its mtime has changed."""
    sys.path.insert(0, str(other / work))
    for name in "early", "late":
        (work / f"{name}.py").write_text(f"NAME = '{name}'")
        catch_up()
        assert importlib.import_module(name).NAME == name


def check_database(work):
    for number, place in enumerate([work, other / work, work], 1):
        database = sqlite3.connect(place / "database")
        with database:
            database.execute("create table if not exists rows (number)")
            database.execute("insert into rows values (?)", [number])
        assert database.execute("select count(*) from rows").fetchone() == (number,)
        database.close()
        catch_up()


def check_watcher():
    heard = queue.Queue()
    handler = FileSystemEventHandler()
    handler.on_moved = heard.put
    observer = Observer()
    observer.schedule(handler, str(other))
    observer.start()
    with tempfile.NamedTemporaryFile("w", dir=".", delete=False) as stream:
        stream.write("python\n")
        stream.flush()
        os.fsync(stream.fileno())
    shutil.copymode("f", stream.name)
    os.replace(stream.name, "f")
    assert Path(heard.get(timeout=20).dest_path).read_text() == "python\n"
    observer.stop()


with tempfile.TemporaryDirectory(dir=".") as folder:
    for check in check_files, check_locks, check_imports, check_database:
        check(Path(os.path.basename(folder)))
check_watcher()
