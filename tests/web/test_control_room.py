"""Browsers on real services: two operators at once, servers that hang, faulty devices, Kafka and mail."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import requests
from marionette_driver import By, Wait, expected
from marionette_driver.marionette import Marionette
from playwright.sync_api import expect

from sondecast.domain.clock import HOUR, MINUTE, SECOND, iso
from tests.conftest import require
from tests.notify.receivers import Mailbox, listening
from tests.servers import Influx, find_program, free_port, wait_for
from tests.services import send


def submit(page, verb, name, comment=""):
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Comment").fill(comment)
    dialog.get_by_label("Your name").fill(name)
    dialog.get_by_role("button", name=verb).click()
    return dialog


def breach(plant, *stations):
    for station in stations:
        plant.send(station, [(moment, {"ph": 5.5}) for moment, _ in plant.past(4, -5 * MINUTE, every=SECOND)])


def test_a_bulk_action_covers_only_what_was_shown(plant, page):
    breach(plant.start(), "calm", "worse", "anew")
    page.goto(f"{plant.run.url}/#/alarms")
    page.get_by_role("button", name="Acknowledge these 3").click()
    later = [plant.now - 4 * MINUTE + number * SECOND for number in range(9)]
    plant.send("worse", [(moment, {"ph": 3}) for moment in later[:2]])
    plant.send("anew", [(moment, {"ph": ph}) for moment, ph in zip(later, [7] * 6 + [5.5] * 3, strict=True)])
    dialog = submit(page, "Acknowledge", "ana")
    for text in (
        "1 of 3 alarms acknowledged",
        "at worse: it has risen to high",
        "at anew: it cleared, and was raised anew",
    ):
        expect(dialog).to_contain_text(text)
    states = [plant.alarms(name)["limit:ph"]["state"] for name in ("calm", "worse", "anew")]
    assert states == ["acknowledged", "unacknowledged", "unacknowledged"]


def test_two_operators_at_once(plant, page):
    breach(plant.start(), "weir", "mill", "dam")
    other = page.context.new_page()
    for verb, station, result in (("Acknowledge", "weir", "acknowledged"), ("Shelve", "mill", "shelved")):
        for each in (page, other):
            each.goto(f"{plant.run.url}/#/alarms?q={station}")
            each.locator("tr", has_text=station).get_by_role("button", name=verb).click()
        expect(submit(page, verb, "ana", "On my way")).to_be_hidden()
        dialog = submit(other, verb, "ben", "Called the lab")
        expect(dialog).to_contain_text(f"0 of 1 alarm {result}")
        expect(dialog).to_contain_text("by ana (On my way)")
        dialog.get_by_role("button", name="Close").click()
        wait_for(lambda station=station: len(plant.trail(station)) == 3)
        said = [(line["event"], line["operator"], line["comment"]) for line in plant.trail(station)[1:]]
        assert said == [(verb.lower(), "ana", "On my way"), ("comment", "ben", "Called the lab")]

    command = {"station": "dam", "action": "acknowledge", "key": "limit:ph"}
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda _: requests.post(f"{plant.run.url}/api/commands", json=command, timeout=60), range(8))
    assert sorted(answer.status_code for answer in answers) == [202] + [409] * 7

    plant.send("quiet", plant.past(2))
    plant.act("quiet", "start_maintenance", minutes=5)
    page.goto(f"{plant.run.url}/#/alarms?view=set_aside")
    page.locator(".maintenance tr", has_text="quiet").get_by_role("button", name="Extend maintenance").click()
    expect(submit(page, "Extend maintenance", "ana")).to_be_hidden()
    wait_for(lambda: plant.station("quiet")["maintenance_until"] > iso(time.time_ns() + HOUR))


def test_a_store_or_a_broker_that_hangs_is_told_and_alarms_go_on(plant, page, start_server):
    influx, stations = start_server(Influx), [f"weir-{number}" for number in range(7)]
    plant.start("", "--influx", influx.url)
    for station in stations:
        plant.send(station, plant.past(5, -10 * MINUTE))
    page.goto(f"{plant.run.url}/#/station/weir-0")
    page.evaluate(
        "new MutationObserver(() => (window.wasLost ||= document.body.matches('.lost')))"
        ".observe(document.body, {attributes: true})"
    )
    with influx.frozen():
        for station in stations:
            page.locator(".rail").get_by_role("link", name=station).click()
            expect(page.get_by_role("heading", level=1)).to_have_text(station)
        breach(plant, "weir-3")
        expect(page.locator("#strip")).to_contain_text("weir-3")
        expect(page.locator("#banners")).to_contain_text("it does not answer")
        expect(page.get_by_text("History is unavailable")).to_be_visible()
    expect(page.locator(".banner, .notice")).to_have_count(0)
    with plant.broker.frozen():
        expect(page.locator("#banners")).to_contain_text("does not answer, so no readings arrive")
    expect(page.locator(".banner")).to_have_count(0)
    influx.stop()
    expect(page.locator("#banners")).to_contain_text(f"{influx.url}: Connection refused.")
    assert not page.evaluate("window.wasLost")


def test_a_technician_finds_each_faulty_device(plant, page):
    rows = [
        {"time": iso(moment), "ph": f"E{number}" if number > 1 else 7}
        for number, (moment, _) in enumerate(plant.past(242))
    ]
    send(plant.start().broker, [("water/mute/readings", '{"do": NaN}'), ("water/garbled/readings", "???")])
    send(plant.broker, [("water/noisy/readings", json.dumps(own)) for own in rows[2:]])
    page.goto(f"{plant.run.url}/#/system")
    row = lambda device: page.locator(".rejects tr", has_text=device)  # noqa: E731
    expect(row("noisy")).to_contain_text("240 ×")
    send(plant.broker, [("water/noisy/readings", json.dumps(rows))])
    expect(row("noisy")).to_contain_text("480 ×")
    expect(row("noisy")).to_contain_text(f"reading 3, dated '{rows[2]['time']}': ph = 'E2'")
    expect(row("mute")).to_contain_text("Every value is missing")
    expect(row("garbled")).to_contain_text("???")


def test_the_web_role_on_kafka_acts_and_sends_mail(service, mosquitto, influx, kafka, page, tmp_path):
    with listening(Mailbox) as mailbox:
        url = f"mailto://{mailbox.address}?from=sondecast@example.org&to=duty@example.org"
        (tmp_path / "sondecast.toml").write_text(
            f'[notify.receivers.duty]\nurl = "{url}"\nkinds = ["limit"]\nproblems = false'
        )
        roles = "--kafka", kafka.address, "--influx", influx.url
        ingest, _ = service("ingest", "--mqtt", mosquitto.url, "--kafka", kafka.address), service("worker", *roles)
        web = service("web", *roles, folder=tmp_path).wait_ready()
        ingest.wait_ready()
        send(mosquitto, [("water/weir/readings", '{"ph": 3}')])
        page.goto(web.url)
        page.locator("#strip").get_by_role("button", name="Acknowledge").click(timeout=120_000)
        assert mailbox.next()["Subject"].startswith("[HIGH] weir: pH is below")
        submit(page, "Acknowledge", "ana", "On my way")
        assert "by ana: On my way" in mailbox.next().get_content()
    wait_for(lambda: influx.query("SELECT * FROM alarm WHERE comment = 'On my way'"))


def test_the_main_path_in_firefox(plant, tmp_path):
    require("firefox")
    plant.start().send("weir", plant.past(120, -HOUR) + plant.past(4, ph=3))
    port = free_port()
    # The proxy is a closed port here, so that Firefox's own services are not called.
    settings = {
        "marionette.port": port,
        "network.proxy.type": 1,
        "network.proxy.socks": "127.0.0.1",
        "network.proxy.socks_port": free_port(),
    }
    (tmp_path / "user.js").write_text(
        "".join(f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in settings.items())
    )
    with subprocess.Popen([find_program("firefox"), "--headless", "--marionette", "--profile", tmp_path]) as firefox:
        try:
            browser = Marionette("127.0.0.1", port)
            browser.start_session(timeout=120)

            def found(selector):
                return Wait(browser, timeout=60).until(expected.element_present(By.CSS_SELECTOR, selector))

            browser.navigate(plant.run.url)
            found(".tile.alarmed h2 a").click()
            assert found(".card canvas") and "pH is below its limit" in found(".rows.alarms").text
            found(".card .chart").send_keys("\ue012")  # the left arrow
            wait_for(lambda: ": " in found(".readout").text)
            found("#strip button").click()
            found("dialog input[name=comment]").send_keys("From Firefox\ue007")
            wait_for(lambda: "From Firefox" in [line["comment"] for line in plant.trail("weir")])
        finally:
            firefox.terminate()
