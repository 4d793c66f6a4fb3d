"""A watched folder, and what programs do to the files in it."""

import gzip
import shutil

from driftmon.sources.settings import FilesSettings
from tests.sources.harness import Recorder, json_line, open_with


def csv_line(number):
    return b"%d,row %d\n" % (number, number)


def lines(name, ids, header=True):
    if ".csv" in name:
        return b"id,note\n" * header + b"".join(map(csv_line, ids))
    return b"".join(map(json_line, ids))


class Watched:
    def __init__(self, folder, clock, location=None, **reading):
        self.folder, self.clock, self.reading = folder, clock, reading
        self.sink = Recorder()
        self.location = location or str(folder)
        self.restart()

    def restart(self):
        self.source = open_with(FilesSettings(type="files", path=self.location), self.sink, **self.reading)

    def run(self, seconds=1.0, step=0.5):
        """Poll as the daemon would for that long, and return the ids counted so far."""
        end = self.clock.ahead + seconds
        while self.clock.ahead < end:
            self.clock.ahead += step
            while self.source.poll() == 0:
                pass
        return self.sink.ids

    def write(self, name, content):
        """`content` is bytes, or the ids of rows."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else lines(name, content))
        return path

    def append(self, name, content):
        with (self.folder / name).open("ab") as file:
            file.write(content if isinstance(content, bytes) else lines(name, content, not file.tell()))

    def rename(self, name, new_name):
        (self.folder / name).rename(self.folder / new_name)

    def copy(self, name, new_name):
        shutil.copyfile(self.folder / name, self.folder / new_name)

    def compress(self, name):
        self.write(f"{name}.gz", gzip.compress((self.folder / name).read_bytes()))
        (self.folder / name).unlink()
