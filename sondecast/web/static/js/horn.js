// The audible alarm. Browsers allow sound only after a click, so it starts off whenever the page is loaded.

import { state } from "./state.js";

const BEEPS = { high: 3, medium: 2, low: 1 };
const EVERY_SECONDS = 8;
let audio = null;
let last = -Infinity;

export const horn = {
  on: false,

  toggle() {
    this.on = !this.on;
    audio ??= new AudioContext();
    if (this.on) beep(1, 660);
  },

  sound() {
    const alarm = state.live?.alarms.most_urgent;
    if (!this.on || audio.currentTime - last < EVERY_SECONDS) return;
    if (state.lost || state.recovering || !state.session) beep(2, 330);
    else if (alarm?.state === "unacknowledged") beep(BEEPS[alarm.priority], 880);
  },
};

function beep(times, hertz) {
  last = audio.currentTime;
  for (let place = 0; place < times; place += 1) {
    const start = last + place * 0.25;
    const [tone, volume] = [new OscillatorNode(audio, { frequency: hertz }), new GainNode(audio)];
    volume.gain.setValueAtTime(0.25, start).exponentialRampToValueAtTime(0.001, start + 0.2);
    tone.connect(volume).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 0.2);
  }
}
