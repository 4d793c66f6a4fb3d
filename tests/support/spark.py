"""Real PySpark on loopback, with executors in processes of their own."""

import os
import sys
import warnings
from contextlib import contextmanager

import pyarrow.parquet as pq

from benchmarks.harness import mixed_table

# Short jobs end before the JVM's second compiler pays for itself.
QUICK_START = {f"spark.{role}.extraJavaOptions": "-XX:TieredStopAtLevel=1" for role in ("driver", "executor")}


@contextmanager
def spark_session(executors=2, settings=QUICK_START):
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    fixed = {
        "spark.master": f"local-cluster[{executors},1,2048]",
        "spark.executor.memory": "2g",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        # Far less than the rows of any job: Spark fails one that brings them to the driver.
        "spark.driver.maxResultSize": "4m",
        # One partition for each file.
        "spark.sql.files.maxPartitionBytes": "1g",
        "spark.sql.files.openCostInBytes": "1g",
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        with SparkSession.builder.config(map=fixed | settings).getOrCreate() as session:
            yield session


def write_partitions(folder, rows, partitions=16):
    """The mixed table, one file for each partition."""
    files = [folder / f"part-{seed}.parquet" for seed in range(partitions)]
    for seed, file in enumerate(files):
        pq.write_table(mixed_table(rows // partitions, seed), file)
    return files
