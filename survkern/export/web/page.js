"use strict";
// Reads the form, and shows the prediction. Names reach the page only as text nodes.

const byId = (id) => document.getElementById(id);
const form = byId("patient");
const fields = [...form.querySelectorAll("[data-place]")];
const competing = model.competing.length > 0;
const isolated = (text) => `\u2068${text}\u2069`; // So that right-to-left names keep their place.
const eventName = isolated(model.outcome || "the event");
const short = (value, digits = 4) => String(Number(value.toPrecision(digits)));
const inUnits = (time) => (model.time_unit ? `${time} ${isolated(model.time_unit)}` : `time ${time}`);
const percent = (p) => (p < 0.001 ? "<0.1%" : p > 0.999 ? ">99.9%" : `${(100 * p).toFixed(1)}%`);

function make(tag, attributes, ...children) {
  const drawn = ["path", "text", "circle"].includes(tag);
  const element = document.createElementNS((drawn ? byId("curve") : form).namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// A rounded figure, which keeps every digit in its value attribute.
const figure = (id, value, text) => make("data", { id, value }, text);

function flag(field, message) {
  field.setAttribute("aria-invalid", Boolean(message));
  byId(`${field.id}-hint`).querySelector("b").textContent = message;
}

// NaN for an empty field, and null for a wrong one. A comma may be the decimal mark, but 1,500
// could mean two things.
function numberIn(field) {
  const text = field.value.trim().replace("\u2212", "-");
  const value = Number(text.replace(",", "."));
  const plain = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(text) && Math.abs(value) <= 1e100;
  const valid = !text || (plain && !/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text));
  flag(field, valid ? "" : "Enter a number, such as 1500 or 1.5.");
  return !valid ? null : text ? value : NaN;
}

function readPatient(notes) {
  const patient = model.variables.map(({ kind }) => (kind === "empty" ? 0 : NaN));
  const gaps = [];
  for (const field of fields) {
    const { name, kind, usual } = model.variables[field.dataset.place];
    const value = (patient[field.dataset.place] = numberIn(field));
    if (Number.isNaN(value)) gaps.push(isolated(name));
    if (kind === "nominal" && value === -1) notes.push(`The model knows nothing of other levels of ${isolated(name)}.`);
    if (value === null || !usual || field.required) continue;
    const [low, high] = [Number(field.dataset.low), Number(field.dataset.high)];
    const training = `the range of the model's patients (${low} to ${high})`;
    if (value < usual[0] || value > usual[1]) {
      flag(field, "Far outside it. Check the units.");
      notes.push(`Do not rely on this: ${isolated(name)} is far outside ${training}. Check its units.`);
    } else if (value < low || value > high) {
      notes.push(`${isolated(name)} is outside ${training}.`);
    }
  }
  const fate = model.gap_effects
    ? "A gap counts as average, or as it did in the model's patients if enough had one."
    : "A gap is filled with the median or the commonest level.";
  if (gaps.length) notes.push(`Not known: ${gaps.join(", ")}. ${fate}`);
  return patient;
}

function showAnswer({ median, at }, time, given) {
  const { hazard, incidences, limits } = at(time);
  const from = given > 0 ? `, if event-free at ${inUnits(given)}` : "";
  const chance = (id, p) => figure(id, p, percent(p));
  const lines = [[`Probability of ${eventName} by ${inUnits(time)}${from}`], [chance("probability", incidences[0])]];
  if (model.has_errors) {
    const [lower, upper] = limits();
    lines.push(["95% interval: ", chance("lower", lower), " to ", chance("upper", upper)]);
  }
  model.competing.forEach((code, k) => {
    lines.push([`A competing event (${isolated(code)}): `, chance(`competing-${k}`, incidences[k + 1])]);
  });
  const reached = median < Infinity ? inUnits(short(median, 3)) : "not reached in follow-up";
  lines.push([competing ? "Free of every event: " : "Event-free: ", chance("survival", Math.exp(-hazard))]);
  lines.push(["Median event-free time: ", figure("median", median, reached)]);
  byId("answer").replaceChildren(...lines.map((line) => make("p", {}, ...line)));
}

function roundTicks(end, most) {
  const unit = 10 ** Math.floor(Math.log10(end / most));
  const step = [1, 2, 5, 10].map((k) => k * unit).find((size) => size * most >= end);
  return Array.from({ length: Math.floor(end / step + 1e-9) + 1 }, (_, k) => k * step);
}

// Survival, or under competing risks the event's cumulative incidence.
function showCurve({ at }, time, given, stratum) {
  const [svg, end] = [byId("curve"), model.ends[stratum]];
  const { times: ends = [], stepped } = model.baselines?.[stratum] ?? {};
  const even = Array.from({ length: 61 }, (_, k) => given + ((end - given) * k) / 60);
  const corners = ends.length > 200 ? [] : ends.flatMap((t, s) => (stepped[s] ? [t * (1 - 1e-9), t] : []));
  const times = [...even, ...corners, time].filter((t) => t >= given).sort((a, b) => a - b);
  const points = times.map(at);
  const line = points.map(({ incidences }) => incidences[0]);
  const bands = model.has_errors ? points.map(({ limits }) => limits()) : [];
  const highest = Math.max(...line, ...bands.flat());
  const top = competing ? [0.05, 0.1, 0.25, 0.5, 1].find((limit) => limit >= highest) : 1;
  const [left, right, high, low] = [42, svg.clientWidth - 18, 28, 236];
  const x = (t) => left + ((right - left) * t) / end;
  const height = (p) => low - ((low - high) * p) / top;
  const y = (p) => height(competing ? p : 1 - p);
  const trace = (values) => values.map((p, k) => `${x(times[k])},${y(p)}`);
  const text = (px, py, anchor, words) => make("text", { x: px, y: py, "text-anchor": anchor }, words);
  const edge = (side) => trace(bands.map((band) => band[side]));
  const title = (competing ? "Cumulative incidence" : "Event-free survival") + (bands.length ? ", with its 95% band" : "");
  svg.setAttribute("aria-label", `${title}, up to ${inUnits(end)}`);
  svg.replaceChildren(
    text(0, 13, "start", title),
    ...roundTicks(top, 5).flatMap((p) => [
      make("path", { class: "grid", d: `M${left},${height(p)}H${right}` }),
      text(left - 6, height(p) + 4, "end", `${short(100 * p)}%`),
    ]),
    ...roundTicks(end, right > 400 ? 8 : 5).map((t) => text(x(t), low + 18, "middle", short(t))),
    text((left + right) / 2, low + 38, "middle", model.time_unit ? `Time (${isolated(model.time_unit)})` : "Time"),
    ...(bands.length ? [make("path", { class: "band", d: `M${[...edge(0), ...edge(1).reverse()].join("L")}Z` })] : []),
    make("path", { class: "line", d: `M${trace(line).join("L")}` }),
    make("path", { class: "horizon", d: `M${x(time)},${high}V${low}` }),
    make("circle", { cx: x(time), cy: y(at(time).incidences[0]), r: 4 }),
  );
}

function showDrivers({ effects, risk }) {
  // A ratio of hazards; or in an AFT model, of how fast the event comes.
  const ratio = (effect) => `\u00d7${boundedExp(effect * model.slopes[0]).toFixed(2)}`;
  const what = model.aft ? "speed at which the event comes" : `${competing ? "cause-specific " : ""}hazard`;
  byId("drivers-hint").replaceChildren(
    `Each factor multiplies the ${what}, against the average patient's. Together they give `,
    figure("risk", risk, ratio(risk)),
    ". They are associations, not the effects of changing a value.",
  );
  const widest = Math.max(...effects.map(Math.abs), 0.1);
  const order = effects.map((_, k) => k).sort((a, b) => Math.abs(effects[b]) - Math.abs(effects[a]));
  byId("drivers").tBodies[0].replaceChildren(...order.map((k) => {
    const width = (50 * Math.abs(effects[k])) / widest;
    const style = `width: ${width}%; margin-left: ${effects[k] > 0 ? 50 : 50 - width}%`;
    return make("tr", {},
      make("th", { scope: "row" }, isolated(model.causes[0].terms[k].name)),
      make("td", { "aria-hidden": true }, make("div", { class: effects[k] > 0 ? "bar higher" : "bar", style })),
      make("td", {}, figure(`effect-${k}`, effects[k], ratio(effects[k]))));
  }));
}

// What stands in the way of a prediction, if anything does.
function obstacle(patient, stratum, time, given, end) {
  const wrongTime = !(time > 0 && time <= end);
  const wrongStart = given === null || given < 0 || (!wrongTime && given > time);
  if (wrongTime) flag(byId("time"), "Enter a time within follow-up.");
  if (wrongStart) flag(byId("given"), "Enter a time from 0 to the horizon.");
  if (patient.includes(null) || wrongTime || wrongStart) return "Mend the fields that are marked.";
  const names = model.strata.map((place) => isolated(model.variables[place].name)).join(" and ");
  if (model.strata.some((place) => Number.isNaN(patient[place]))) return `Choose ${names}.`;
  return stratum < 0 ? `None of the model's patients had this combination of ${names}.` : "";
}

function update() {
  const notes = [];
  const patient = readPatient(notes);
  const [time, start, stratum] = [numberIn(byId("time")), numberIn(byId("given")), stratumOf(patient)];
  const [given, end] = [Number.isNaN(start) ? 0 : start, model.ends[stratum] ?? Math.max(...model.ends)];
  byId("follow-up").textContent = `Follow-up is 0 to ${end}`;
  const problem = obstacle(patient, stratum, time, given, end);
  byId("details").hidden = Boolean(problem);
  if (!model.slopes[0]) notes.push("On patients that it had not seen, this model did no better than chance.");
  if (given < model.thin_until) {
    notes.push(`Few patients had entered before ${inUnits(model.thin_until)}, so predictions from earlier are poorly known. Set "Event-free so far".`);
  }
  byId("notes").replaceChildren(...(problem ? [] : notes).map((note) => make("li", {}, note)));
  if (problem) return byId("answer").replaceChildren(make("p", {}, problem));
  const prediction = predict(patient, given);
  showAnswer(prediction, time, given);
  showCurve(prediction, time, given, stratum);
  showDrivers(prediction);
}

for (const type of ["input", "change"]) form.addEventListener(type, update);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => setTimeout(update));
for (const type of ["resize", "pageshow"]) addEventListener(type, update);
update();
