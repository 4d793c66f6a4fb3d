"""A streaming query from files to a daemon. Run as a script, it dies after posting its second micro-batch."""

import os
import signal
import sys

from driftmon.spark import Sink
from tests.support.spark import spark_session


def run_query(spark, incoming, checkpoint, each_batch):
    stream = spark.readStream.schema("amount double, city string").option("maxFilesPerTrigger", 2)
    writer = stream.parquet(str(incoming)).writeStream.option("checkpointLocation", str(checkpoint))
    writer.foreachBatch(each_batch).trigger(availableNow=True).start().awaitTermination()


if __name__ == "__main__":
    url, incoming, checkpoint = sys.argv[1:]

    def post_then_die(frame, batch_id):
        Sink("orders", url)(frame, batch_id)
        if batch_id == 1:
            os.killpg(0, signal.SIGKILL)  # The test starts this script, with its JVMs, in a group of its own.

    with spark_session(executors=1) as spark:
        run_query(spark, incoming, checkpoint, post_then_die)
