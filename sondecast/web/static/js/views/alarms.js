// The list of present alarms.

import { actionButton, awaitsAcknowledgement, maintenanceButtons } from "../actions.js";
import { alarmTable } from "../alarm-table.js";
import { address } from "../api.js";
import { choice, pager, paging, searchBox, searchText, table } from "../controls.js";
import { h, patch } from "../dom.js";
import { count, moment, stationLink } from "../format.js";
import { choose, route } from "../route.js";
import { empty, shown, Source } from "../source.js";
import { state } from "../state.js";

const PAGE = 100;
const VIEWS = { standing: "Standing", unacknowledged: "Unacknowledged", set_aside: "Set aside", replays: "Replays" };

export function alarmsView(root) {
  const view = () => Object.keys(VIEWS).find((name) => name === route().query.view) ?? "standing";
  const question = () => address("alarms", { view: view(), q: searchText(), ...paging(PAGE) });
  const list = new Source(question, render, { seconds: 10, showsAlarms: true });

  function render() {
    const tally = state.live?.alarms;
    const counts = {
      unacknowledged: tally?.unacknowledged,
      set_aside: tally && tally.set_aside + tally.in_maintenance,
    };
    const tabs = Object.entries(VIEWS).map(([name, text]) => [
      name,
      counts[name] ? `${text} (${count(counts[name])})` : text,
    ]);
    const awaiting = list.data?.alarms.filter(awaitsAcknowledgement) ?? [];
    patch(
      root,
      h(
        "div.toolbar",
        { key: "toolbar" },
        h("h1", null, "Alarms"),
        choice("Which alarms", tabs, view(), (chosen) => choose({ view: chosen, page: null })),
        h("span.grow"),
        list.data && pager(PAGE, list.data.total),
        awaiting.length > 1 && actionButton("acknowledge", awaiting, { text: `Acknowledge these ${awaiting.length}` }),
        searchBox("Find an alarm"),
      ),
      shown(list, ({ total, alarms, maintenance }) => [
        maintenance.length > 0 &&
          table("maintenance", ["Station", "In maintenance", "Actions"], maintenance.map(serviced)),
        alarms.length > 0 && alarmTable(alarms),
        !total && !maintenance.length && empty("No alarms here", searchText() && `None matches “${searchText()}”.`),
        pager(PAGE, total, "lower pager"),
      ]),
    );
  }

  return { render, sources: [list] };
}

function serviced(own) {
  return h(
    "tr",
    { key: own.station },
    h("td.name", null, h("a", { href: stationLink(own.station) }, own.station)),
    h("td.message", null, `Until ${moment(own.maintenance_until)}`, h("small", null, own.maintenance_by)),
    h("td.actions", null, maintenanceButtons(own)),
  );
}
