// A chart's values near a moment, in words. Each value stands under its own time.

import { moment, number } from "./format.js";

/** The position of the one of `times` that is nearest. */
export const nearest = (times, time) =>
  times.reduce((best, own, at) => (Math.abs(own - time) < Math.abs(times[best] - time) ? at : best), 0);

/** Every time at which there is something to read, in order. */
export function readableTimes({ trace, earlier, forecast, start, end }) {
  const times = [trace, trace.suspect, trace.fail, earlier, forecast].flatMap((own) => own?.time ?? []);
  return [...new Set(times)].filter((time) => time >= start && time <= end).sort((a, b) => a - b);
}

export function valuesAt(model, time) {
  const { trace, earlier, forecast, newest, start, end, absence } = model;
  const when = (own) => moment(own, end - start < 7200 ? "clock" : "hour");
  const amount = (value) => number(value, model);
  const band = (own, at) => `${amount(own.q50[at])} (${amount(own.q10[at])} to ${amount(own.q90[at])})`;
  if (time > newest && forecast) {
    const at = Math.max(nearest(forecast.time, time), forecast.isJoined ? 1 : 0);
    return `${when(forecast.time[at])}: forecast ${band(forecast, at)}`;
  }
  const reach = (end - start) / 80;
  const near = (own, say, within = reach) => {
    const at = own?.time.length ? nearest(own.time, time) : -1;
    return at >= 0 && Math.abs(own.time[at] - time) <= within ? { time: own.time[at], text: say(at) } : null;
  };
  const readings = [
    near(trace.fail, (at) => `failed value ${amount(trace.fail.value[at])}`),
    near(trace.suspect, (at) => `${amount(trace.suspect.value[at])}, suspect`),
    near(trace, (at) => trace.value[at] != null && amount(trace.value[at]), Math.max(reach, trace.interval ?? 0)),
  ].filter((own) => own?.text);
  readings.sort((a, b) => Math.abs(a.time - time) - Math.abs(b.time - time));
  const read = readings[0] ?? { time, text: absence?.toLowerCase() ?? "no usable value" };
  const foreseen = near(earlier, (at) => earlier.q50[at] != null && band(earlier, at), Math.max(reach, 1800));
  const whose = foreseen && (foreseen.time === read.time ? "" : ` for ${when(foreseen.time)}`);
  return `${when(read.time)}: ${read.text}${foreseen?.text ? `; the forecast${whose} was ${foreseen.text}` : ""}`;
}
