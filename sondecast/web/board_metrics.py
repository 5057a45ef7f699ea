"""Prometheus metrics of stations and alarms, read at each scrape. None has a label for the station."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import product
from typing import get_args

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from sondecast.alarms.records import PRIORITIES, State
from sondecast.engine.board import Board
from sondecast.web.urgency import is_replay


class BoardMetrics(Collector):
    def __init__(self, board: Board, is_known: Callable[[], bool]) -> None:
        self._board, self._is_known = board, is_known

    def collect(self) -> Iterator[Metric]:
        if not self._is_known():  # no figure is better than a false zero
            return
        now = time.time_ns()
        live = [status for name, status in self._board.stations.copy().items() if not is_replay(name)]
        yield GaugeMetricFamily("sondecast_live_stations", "Stations seen, without replays.", len(live))
        stale = sum(status.stale_at <= now for status in live)
        yield GaugeMetricFamily("sondecast_stale_stations", "Stations whose upload is overdue.", stale)
        counts = Counter((alarm.priority, alarm.state) for status in live for alarm in status.alarms)
        alarms = GaugeMetricFamily("sondecast_alarms", "Alarms that are not normal.", labels=["priority", "state"])
        for labels in product(PRIORITIES, [state for state in get_args(State) if state != "normal"]):
            alarms.add_metric(labels, counts[labels])
        yield alarms
