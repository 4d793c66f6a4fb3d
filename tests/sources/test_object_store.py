from tests.sources.folder import Watched, lines
from tests.sources.test_files import parquet
from tests.support.s3 import store  # noqa: F401


def test_objects_that_arrive_grow_move_and_break(store, watched):  # noqa: F811
    files, uri = store
    watched = Watched(watched.folder, watched.clock, uri("watched"))

    def put(name, content):
        with files.open_output_stream(f"bucket/watched/{name}") as stream:
            stream.write(content)

    assert watched.run(3) == []
    put("_SUCCESS", b"done")
    put("day=1/a.parquet", parquet(range(10_000)))
    put("b.csv", lines(".csv", range(10_000, 20_000)))
    put("bad.parquet", parquet(range(10))[:-5])
    assert watched.run(3) == list(range(20_000))
    put("b.csv", lines(".csv", range(10_000, 20_005)))
    files.move("bucket/watched/day=1/a.parquet", "bucket/watched/day=1/moved.parquet")
    watched.restart()
    assert watched.run(10, step=1) == list(range(20_005))
    ((_, message),) = watched.sink.rejected
    assert "s3://bucket/watched/bad.parquet" in message
    assert "hunter2" not in str([message, watched.sink.stored])
