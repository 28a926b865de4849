"""Who races on which broker."""

from dataclasses import dataclass

JOBS = ("consume", "publish")


@dataclass(frozen=True)
class Contestant:
    name: str
    title: str
    toolchain: str
    words: tuple[str, ...] = ()  # what picks it from its toolchain's program
    framework: bool = True  # whether Millrace's multiples are taken against it


@dataclass(frozen=True)
class Entry:
    contestant: Contestant
    jobs: tuple[str, ...] = JOBS  # those that it runs by default
    share: float = 1  # of the row's messages, so that a slow contestant ends in good time


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    server: str | None  # its name in scripts/brokers
    messages: int
    peers: tuple[Entry, ...]
    jobs: tuple[str, ...] = JOBS
    query: str = ""


MILLRACE = Contestant("millrace", "Millrace", "millrace", framework=False)
BARE = Contestant("bare", "bare Go client", "go", ("bare",), framework=False)
SPRING_AMQP = Contestant("spring", "Spring AMQP", "spring")
SPRING_KAFKA = Contestant("spring", "Spring Kafka", "spring")
SPRING_JMS = Contestant("spring", "Spring JMS", "spring")
WATERMILL = Contestant("watermill", "Watermill", "go", ("watermill",))
FASTSTREAM = Contestant("faststream", "FastStream", "python")
SQS_CONSUMER = Contestant("sqs-consumer", "sqs-consumer", "node")
RIVER = Contestant("river", "River", "go", ("river",))
GOQITE = Contestant("goqite", "goqite", "go", ("goqite",))

ROWS = (
    Row(
        "classic",
        "RabbitMQ, classic",
        "rabbitmq4",
        240_000,
        (Entry(SPRING_AMQP), Entry(WATERMILL, ()), Entry(FASTSTREAM, (), 0.15), Entry(BARE)),
    ),
    Row(
        "quorum",
        "RabbitMQ, quorum",
        "rabbitmq4",
        240_000,
        (Entry(SPRING_AMQP), Entry(WATERMILL, ("publish",)), Entry(FASTSTREAM, (), 0.15), Entry(BARE)),
        query="?queue_type=quorum",
    ),
    Row("kafka", "Kafka", "kafka", 4_500_000, (Entry(SPRING_KAFKA), Entry(FASTSTREAM, (), 0.1), Entry(BARE, ()))),
    Row("activemq", "ActiveMQ", "activemq", 120_000, (Entry(SPRING_JMS), Entry(BARE))),
    Row("sqs", "SQS, an emulator", "sqs", 90_000, (Entry(SQS_CONSUMER, share=0.4), Entry(BARE, ()))),
    Row("sqlite", "SQLite, full sync", None, 300_000, (Entry(RIVER, share=0.5), Entry(GOQITE, ("publish",), 0.04))),
    Row("memory", "In memory", None, 6_000_000, (Entry(WATERMILL, ("relay",), 0.2),), jobs=("relay",)),
)


def lineup(row: Row, only: list[str] | None = None) -> list[Entry]:
    """Millrace, and the default peers or else those named, which then run every job."""
    if only is None:
        peers = [entry for entry in row.peers if entry.jobs]
    else:
        peers = [Entry(entry.contestant, row.jobs, entry.share) for entry in row.peers if entry.contestant.name in only]
    return [Entry(MILLRACE, row.jobs), *peers]
