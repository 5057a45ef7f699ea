"""librdkafka's broker has no controller, so a stand-in for the admin client gives aiokafka's own answers here."""

import asyncio

import pytest
from aiokafka.errors import KafkaError
from aiokafka.protocol.admin import CreateTopicsResponse_v0, CreateTopicsResponse_v3

from sondecast.stream.kafka_topics import create_topics
from sondecast.stream.settings import KafkaSettings

ALREADY_EXISTS, TOO_FEW_BROKERS, NOT_AUTHORISED = 36, 38, 29


class Admin:
    def __init__(self, answer, brokers=3, existing=()):
        self.answer, self.brokers, self.existing, self.created = answer, brokers, existing, []

    async def list_topics(self):
        return self.existing

    async def describe_cluster(self):
        return {"brokers": [{}] * self.brokers}

    async def create_topics(self, topics):
        self.created += topics
        return self.answer


def created_by(admin):
    asyncio.run(create_topics(admin, KafkaSettings(brokers="127.0.0.1:1")))
    return {topic.name: topic for topic in admin.created}


@pytest.mark.parametrize(("brokers", "replicas", "in_sync"), [(1, 1, "1"), (2, 2, "1"), (5, 3, "2")])
def test_absent_topics_are_created_to_outlive_a_broker(brokers, replicas, in_sync):
    answer = CreateTopicsResponse_v3(0, [("sondecast-log", 0, None), ("sondecast-state", ALREADY_EXISTS, "exists")])
    topics = created_by(Admin(answer, brokers, ["sondecast-board"]))
    policies = {name: topic.topic_configs["cleanup.policy"] for name, topic in topics.items()}
    assert policies == {"sondecast-log": "delete", "sondecast-state": "compact"}
    shapes = {(topic.replication_factor, topic.topic_configs["min.insync.replicas"]) for topic in topics.values()}
    assert shapes == {(replicas, in_sync)}


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (CreateTopicsResponse_v3(0, [("sondecast-state", TOO_FEW_BROKERS, "Only 1 broker")]), "Only 1 broker"),
        (CreateTopicsResponse_v0([("sondecast-state", NOT_AUTHORISED)]), "TOPIC_AUTHORIZATION_FAILED"),
    ],
)
def test_a_refused_topic_is_an_error_with_its_reason(answer, reason):
    with pytest.raises(KafkaError, match=rf"refused to create the topic sondecast-state \({reason}\)"):
        created_by(Admin(answer))
