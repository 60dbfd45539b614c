"""The command lines of the engines that are compared. Each reads `source` and writes under `prefix`."""

import os
import subprocess
from pathlib import Path

from ops.broker import KAFKA_VERSION, LOGGER, class_path, java
from ops.process import FRAUDGATE
from stream.settings import WorkerSettings

_STREAMS = (
    f"org.apache.kafka:kafka-streams:{KAFKA_VERSION}+com.microsoft.onnxruntime:onnxruntime:1.22.0+{LOGGER}"
)
_COMPILER = "org.eclipse.jdt:ecj:3.46.0"  # the Java runtime that we have has no compiler
_JVM = "-XX:+UseParallelGC -Xmx1g"


def fraudgate(settings: WorkerSettings, model: Path, _folder: Path) -> list[str]:
    """With default settings."""
    place = ["--broker", settings.broker, "--prefix", settings.prefix]
    source = [
        "--transactions-topic",
        settings.topic("transactions"),
        "--labels-topic",
        settings.topic("labels"),
    ]
    return [*FRAUDGATE, "worker", "--model", str(model), *place, *source]


def kafka_streams(settings: WorkerSettings, model: Path, folder: Path) -> list[str]:
    """A processor that decides each record as it comes, which is how Kafka Streams is built to work."""
    return _streams(settings, model, folder, batch=1)


def kafka_streams_batched(settings: WorkerSettings, model: Path, folder: Path) -> list[str]:
    """The same, made to score 512 records at a time by way of Kafka Streams' internal classes."""
    return _streams(settings, model, folder, batch=512)


def _streams(settings: WorkerSettings, model: Path, folder: Path, batch: int) -> list[str]:
    """It remembers as many ids as fraudgate does. BENCH_JVM adds options, to try other tunings."""
    classes, jars = folder / "classes", class_path(_STREAMS)
    compiler = java(class_path(_COMPILER), "org.eclipse.jdt.internal.compiler.batch.Main", "-21", "-nowarn")
    sources = Path(__file__).with_name("kafka_streams")
    subprocess.run([*compiler, "-proc:none", "-cp", jars, "-d", str(classes), str(sources)], check=True)
    options = f"{_JVM} -Dbatch={batch} {os.environ.get('BENCH_JVM', '')}".split()
    job = [settings.broker, settings.topic("transactions"), settings.prefix, str(model)]
    ids = settings.remember // settings.partitions
    return java(f"{classes}{os.pathsep}{jars}", *options, f"-Djava.io.tmpdir={folder}", "Job", *job, str(ids))
