"""What the charts draw, read back from their pixels, against what is in a real store."""

import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from sondecast.domain.clock import DAY, HOUR, MINUTE
from sondecast.domain.flags import FAIL, GOOD, SUSPECT
from sondecast.domain.readings import Readings
from sondecast.engine.outputs import Outputs
from sondecast.storage.sqlite import SqliteStore
from tests.servers import wait_for
from tests.web.scene import Store, level

OLD = pd.Timestamp("2019-06-01T12:00Z").value
# For each colour, the shares of the plot's width at which some pixel has it.
PAINTED = """(chart, colours) => {
    const canvas = chart.querySelector("canvas"), over = chart.querySelector(".u-over");
    const [left, top, width, height] = [over.offsetLeft, over.offsetTop, over.offsetWidth, over.offsetHeight];
    const {data} = canvas.getContext("2d").getImageData(left, top, width, height);
    const upTo = (count) => [...Array(count).keys()];
    return colours.map(([colour, least]) => upTo(width).filter((x) => upTo(height).some((y) => {
        const at = 4 * (y * width + x);
        return data[at + 3] >= least && colour.every((part, k) => Math.abs(data[at + k] - part) < 25);
    })).map((x) => x / width));
}"""
INK, FLAG = ([0x1B, 0x23, 0x2B], 100), ([0x8D, 0x3B, 0xB0], 100)


@pytest.fixture
def chart(scene, page, tmp_path):
    """Oxygen every 5 minutes for 40 days, with a failed hour, a suspect value, and nothing from 30 to 20 hours ago."""
    times = OLD - 5 * MINUTE * np.arange(40 * 288)[::-1]
    times = times[(times < OLD - 30 * HOUR) | (times > OLD - 20 * HOUR)]
    failed = (times > OLD - 11 * HOUR) & (times <= OLD - 10 * HOUR)
    values = np.where(failed, -9999, level("do", times))
    flags = np.select([failed, times == OLD - 15 * DAY], [FAIL, SUSPECT], GOOD).astype(np.uint8)
    scene.store = SqliteStore(tmp_path / "store.db")
    table = pd.DataFrame({"station": "weir", "time": pd.to_datetime(times, utc=True), "do": values})
    scene.store.write([Outputs(Readings.from_frame(table), flags)])
    scene.store.forecasts = Store().forecasts
    scene.add("weir", newest=OLD)
    with scene.served() as server:

        def open_at(hours, lead=6):
            with page.expect_response(lambda response: "/history" in response.url):
                page.goto(f"{server.url}/#/station/weir?hours={hours}&lead={lead}&end={OLD // 10**9}")
            return page.locator(".card", has=page.get_by_role("heading", name="Dissolved oxygen"))

        yield open_at


def hours_ago(card, colour, hours):
    (shares,) = wait_for(lambda: len((found := card.locator(".chart").evaluate(PAINTED, [colour]))[0]) > 3 and found)
    return hours * (1 - np.array(shares))


def hover(card, share):
    card.scroll_into_view_if_needed()
    box = card.locator(".u-over").bounding_box()
    card.page.mouse.move(box["x"] + share * box["width"], box["y"] + 20)
    return card.locator(".readout")


def test_no_line_is_drawn_where_there_is_no_value(chart):
    card = chart(48)
    drawn = wait_for(lambda: len(found := hours_ago(card, INK, 48)) > 100 and [found])[0]
    assert not ((drawn > 20.4) & (drawn < 29.6)).any() and not ((drawn > 10.2) & (drawn < 10.7)).any()
    assert all((abs(drawn - hours) < 0.5).any() for hours in (40, 31, 19, 12, 9, 1))
    assert np.ptp(hours_ago(card, FLAG, 48)) < 2.5


def test_each_value_is_read_out_under_its_own_time(chart):
    card = chart(48)
    hours_ago(card, FLAG, 48)
    card.page.locator("#clock button").click()
    expect(hover(card, 1 - 10.5 / 48)).to_contain_text("1 Jun 2019 01:")
    expect(card.locator(".readout")).to_contain_text("UTC: failed value −9999")
    expect(hover(card, 1 - 25.3 / 48)).to_contain_text("no usable value; the forecast for 31 May 2019 11:00 UTC was")


def test_a_month_keeps_its_flags_and_says_while_it_is_loading(chart, scene):
    card = chart(720)
    assert (abs(hours_ago(card, FLAG, 720) - 360) < 10).any()
    release, readings = threading.Event(), scene.store.readings
    scene.store.readings = lambda *span: release.wait(30) and readings(*span)
    card.page.get_by_role("button", name="Quarter").click()
    expect(hover(card, 0.5)).to_contain_text("loading")
    release.set()


def test_dragging_zooms_and_the_dates_reach_any_stored_time(chart):
    card = chart(48)
    page = card.page
    page.locator("#clock button").click()
    hover(card, 0.5)
    page.mouse.down()
    hover(card, 0.75)
    page.mouse.up()
    expect(page.get_by_label("To", exact=True)).not_to_have_value("2019-06-01T12:00")
    start, end = (
        pd.Timestamp(page.get_by_label(name, exact=True).input_value(), tz="UTC").value for name in ("From", "To")
    )
    assert abs(start - (OLD - 24 * HOUR)) < HOUR / 2 and abs(end - (OLD - 12 * HOUR)) < HOUR / 2
    page.go_back()
    page.get_by_label("To", exact=True).fill("2019-05-01T00:00")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    times = pd.read_csv(download.value.path())["time"]
    assert (times.min(), times.max()) == ("2019-04-29T00:00:00Z", "2019-05-01T00:00:00Z")


def test_numbers_show_the_change_and_the_side_of_the_limit(chart, scene):
    own = scene.board.stations["weir"]
    oxygen = replace(own.parameters[2], value=4.996)
    scene.board.post([replace(own, parameters=(oxygen, replace(oxygen, name="stage", value=102.14, low=None)))])
    page = chart(48).page
    expect(page.locator(".card .value").filter(has_text="4.996")).to_have_count(1)
    expect(page.locator(".card .value").last).to_have_text("102.14")
    expect(page.locator(".verdict")).to_have_count(0)
    scene.board.post([replace(own, indices=(replace(own.indices[0], grade="poor"),))])
    expect(page.locator(".verdict")).to_have_text("All values are within their limits.")
