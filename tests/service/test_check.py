import pytest
from click.testing import CliRunner

from sondecast.cli import main
from tests.servers import Mosquitto, free_port


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, ["check", *arguments], catch_exceptions=False)


def test_it_reaches_each_service_and_names_the_setting_that_loses_data(check, mosquitto, influx, kafka):
    result = check("--mqtt", mosquitto.url, "--influx", influx.url, "--kafka", kafka.address)
    assert result.exit_code == 0, result.output
    assert "kept only 1,000" in result.output and "max_queued_messages" in result.output
    assert "queue_qos0_messages" in result.output
    assert "InfluxDB 1." in result.output and "partitions" in result.output


def test_a_sound_broker_gets_no_warning(check, start_server):
    assert "warning  mqtt" not in check("--mqtt", start_server(Mosquitto, Mosquitto.LOSSLESS).url).output


def test_every_failure_is_listed(check, start_server):
    closed, nowhere = start_server(Mosquitto, "allow_anonymous false"), f"127.0.0.1:{free_port()}"
    result = check("--mqtt", closed.url, "--influx", f"http://{nowhere}", "--kafka", nowhere)
    assert result.exit_code == 1
    assert [line.split()[1] for line in result.output.splitlines() if line.startswith("failed")] == [
        "mqtt",
        "kafka",
        "store",
    ]
    assert "Not authorized" in result.output
