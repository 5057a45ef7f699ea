"""Creating Kafka's topics, and checking those that exist."""

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import KafkaError, TopicAlreadyExistsError, for_code

from sondecast.stream.settings import KafkaSettings, Topic

TOPICS: tuple[Topic, ...] = ("log", "state", "board")
_SEGMENT_BYTES = 32 << 20  # compaction spares the newest segment, which by default grows to a gigabyte


async def create_topics(admin: AIOKafkaAdminClient, settings: KafkaSettings) -> None:
    """Raises if one is refused. On its first use, a broker would make it with one partition and no compaction."""
    existing, brokers = await admin.list_topics(), (await admin.describe_cluster())["brokers"]
    replicas = settings.replicas or min(len(brokers), 3)
    absent = [_new_topic(name, settings, replicas) for name in TOPICS if settings.topic(name) not in existing]
    if not absent:
        return
    answer = await admin.create_topics(absent)
    for result in answer.to_object()["topic_errors"]:
        if result["error_code"] not in (0, TopicAlreadyExistsError.errno):  # another process may have been first
            reason = result.get("error_message") or for_code(result["error_code"]).message
            raise KafkaError(f"it refused to create the topic {result['topic']} ({reason})")


def _new_topic(name: Topic, settings: KafkaSettings, replicas: int) -> NewTopic:
    configs = {
        "cleanup.policy": "delete" if name == "log" else "compact",
        "segment.bytes": str(_SEGMENT_BYTES),
        # By default one copy is enough for a reading to be acknowledged. Of two, either must be able to stop.
        "min.insync.replicas": "2" if replicas >= 3 else "1",
    }
    return NewTopic(settings.topic(name), settings.partitions, replicas, topic_configs=configs)


async def uncompacted_topics(admin: AIOKafkaAdminClient, settings: KafkaSettings) -> list[str]:
    topics = [settings.topic(name) for name in TOPICS if name != "log"]
    asked = [ConfigResource(ConfigResourceType.TOPIC, topic, {"cleanup.policy": None}) for topic in topics]
    found = [resource for answer in await admin.describe_configs(asked) for resource in answer.resources]
    return [
        topic for *_, topic, entries in found if any(entry[:2] == ("cleanup.policy", "delete") for entry in entries)
    ]
