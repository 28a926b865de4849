"""The versions of what took part in a race."""

import os
import platform
import re
from pathlib import Path

from . import field
from .field import Entry, Row
from .programs import PEERS, ROOT, RaceError, built, call
from .track import BROKERS

GO, POM, NODE, PYTHON = "go/go.mod", "spring/pom.xml", "node/package.json", "python/requirements.txt"
# The file that pins each framework, and its name there.
PINS = {
    field.SPRING_AMQP: (POM, "spring-rabbit"),
    field.SPRING_KAFKA: (POM, "spring-kafka"),
    field.SPRING_JMS: (POM, "spring-framework-bom"),
    field.WATERMILL: (GO, "ThreeDotsLabs/watermill "),
    field.FASTSTREAM: (PYTHON, "faststream"),
    field.SQS_CONSUMER: (NODE, "sqs-consumer"),
    field.RIVER: (GO, "riverqueue/river "),
    field.GOQITE: (GO, "maragu.dev/goqite"),
}


def number(text: str, after: str = "") -> str:
    found = re.search(re.escape(after) + r"\D*(\d+(?:\.\d+)+)", text)
    if not found:
        raise RaceError(f"found no version of {after or text}")
    return found[1]


def pinned(path: Path, name: str) -> str:
    return number(path.read_text(), name)


def library(title: str, module: str) -> str:
    return f"{title} {call('pkgconf', '--modversion', module)}"


def server(row: Row) -> list[str]:
    recipes = ROOT / "scripts/brokers.d"
    match row.server or row.name:
        case "rabbitmq4":
            return ["RabbitMQ " + number(call(BROKERS, "ctl", "rabbitmq4", "version"))]
        case "kafka":
            return ["Kafka " + pinned(recipes / "kafka-pom.xml", "kafka_2.13")]
        case "activemq":
            return ["ActiveMQ " + number(call("dpkg-query", "--show", "libactivemq-java"))]
        case "sqs":
            return ["fauxqs " + pinned(recipes / "sqs.sh", "fauxqs@")]
        case "sqlite":
            return [library("SQLite", "sqlite3") + " (the peers have go-sqlite3 " + pinned(PEERS / GO, "sqlite3") + ")"]
    return []


def runtime(toolchain: str) -> str:
    program = built(toolchain)[0]
    if toolchain == "go":
        return "Go " + number(Path(program).with_name("version").read_text())
    title = {"spring": "Java", "node": "Node.js", "python": "Python"}[toolchain]
    return f"{title} {number(call(program, '--version'))}"


def millrace() -> list[str]:
    commit = call("git", "-C", ROOT, "rev-parse", "--short", "HEAD") if (ROOT / ".git").exists() else "unknown"
    compiler = re.findall(r"CMAKE_CXX_COMPILER:\w+=(.*)", (ROOT / "build/dev/CMakeCache.txt").read_text())[0]
    return [
        f"commit {commit}",
        call(compiler, "--version").splitlines()[0],
        library("librdkafka", "rdkafka"),
        library("libcurl", "libcurl"),
    ]


def machine() -> list[str]:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    return [f"{len(os.sched_getaffinity(0))} cores of {models[0]}", platform.freedesktop_os_release()["PRETTY_NAME"]]


def of(row: Row, entries: list[Entry]) -> dict[str, list[str]]:
    peers = [entry.contestant for entry in entries if entry.contestant != field.MILLRACE]
    return {
        "Machine": machine(),
        "Millrace": millrace(),
        "Brokers": server(row),
        "Frameworks": [
            f"{peer.title} {pinned(PEERS / PINS[peer][0], PINS[peer][1])}" for peer in peers if peer in PINS
        ],
        "Their runtimes": [runtime(peer.toolchain) for peer in peers],
    }
