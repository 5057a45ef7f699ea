"""`ingest`, `worker` and `web`: the pipeline as separate processes around Kafka."""

import socket
from itertools import count

from sondecast.domain.errors import SondecastError
from sondecast.engine.board import Board
from sondecast.service.host import Host
from sondecast.service.probe import Probe
from sondecast.settings import Settings
from sondecast.storage.store import open_store
from sondecast.stream.kafka_board import BoardReader, BoardWriter
from sondecast.stream.kafka_link import KafkaLink
from sondecast.stream.records import Arrival


def ingest(host: Host, settings: Settings) -> None:
    from sondecast.ingest.service import Ingest

    settings.require_source()
    link = _link(host, settings)
    _probe(host, settings)
    host.run(BoardWriter(link, "ingest", _name(host, settings, "ingest"), lambda: (host.health(), [])))
    client_id = f"{link.settings.prefix}-ingest"
    host.run(
        Ingest(
            settings.ingest, settings.mqtt, lambda *taken: link.append(Arrival(*taken)), client_id, settings.data_dir
        )
    )
    host.wait()


def worker(host: Host, settings: Settings) -> None:
    link, store = _link(host, settings), open_store(settings.influx, settings.data_dir)
    _probe(host, settings)

    from sondecast.service.models import ModelKeeper, build_engine
    from sondecast.service.rebuilding import Rebuilder
    from sondecast.storage.spool import Spool
    from sondecast.stream.processor import Processor
    from sondecast.stream.worker import KafkaStream

    name = _name(host, settings, "worker")
    spool = Spool(settings.data_dir / f"spool-{name.rpartition('-')[2]}.db", store, settings.store)
    board = BoardWriter(link, "worker", name, lambda: (host.health(), stream.partitions))
    processor = Processor(build_engine(settings), spool, board.post, lambda: True, link.partition_of)
    stream: KafkaStream = KafkaStream(processor, link, spool, settings.data_dir)
    rebuilder = Rebuilder(processor, store, lambda: spool.drain(2), link.append)
    for part in (spool, board, stream, rebuilder, ModelKeeper(settings, processor, store, link.append)):
        host.run(part)
    host.wait()


def web(host: Host, settings: Settings) -> None:
    from sondecast.service.console import open_console

    link, board = _link(host, settings), Board()
    host.run(BoardReader(link, board))
    url = open_console(
        host,
        settings,
        board,
        open_store(settings.influx, settings.data_dir),
        lambda commands: link.append(*commands),
        lambda _: None,
    )
    print(f"The page is at {url}", flush=True)
    host.wait()


def _link(host: Host, settings: Settings) -> KafkaLink:
    if settings.kafka is None:
        raise SondecastError("This role needs Kafka. Give --kafka HOST:PORT, or use `sondecast run` on one machine.")
    link = KafkaLink(settings.kafka)
    host.callback(link.close)
    return link


def _probe(host: Host, settings: Settings) -> None:
    if settings.probe_port is not None:
        host.run(Probe(settings.probe_host, settings.probe_port, host.health))


def _name(host: Host, settings: Settings, role: str) -> str:
    """Processes that share a data directory are numbered, and a restarted one takes over the files of its number."""
    number = next(number for number in count(1) if host.claim(settings.data_dir / f"{role}-{number}.lock"))
    return f"{socket.gethostname()}:{settings.data_dir.resolve()}-{number}"
