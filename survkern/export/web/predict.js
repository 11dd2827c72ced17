"use strict";
// One patient's predictions. A patient is a value, rank or level code per variable; NaN is a gap.

const model = JSON.parse(document.getElementById("model").textContent);
const Z = 1.959963984540054;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const dot = (a, b) => sum(a.map((value, k) => value * b[k]));
const clip = (value, low, high) => Math.min(Math.max(value, low), high);
const boundedExp = (value) => Math.exp(clip(value, -200, 200));
const phi = (a) => (a === 0 ? 1 : -Math.expm1(-a) / a);

// The weight of each coefficient: one per knot, and a last one for a gap.
function basisAt({ shape, knots, second }, x) {
  const size = knots.length + 1;
  const weights = Array(size).fill(0);
  if (Number.isNaN(x) || shape === "levels" || size === 2) {
    weights[Number.isNaN(x) ? size - 1 : Math.max(knots.indexOf(x), 0)] = 1;
    return weights;
  }
  const left = clip(knots.filter((knot) => knot <= x).length - 1, 0, size - 3);
  const width = knots[left + 1] - knots[left];
  const reach = (x - knots[left]) / width;
  const share = shape === "curve" ? clip(reach, 0, 1) : reach;
  for (const [place, u] of [[left, 1 - share], [left + 1, share]]) {
    weights[place] += u;
    if (shape !== "spline") continue;
    // Each knot adds f'' h^2 (u^3 - u) / 6, with u its weight; outside, the tangent does.
    const cubic = u < 0 ? -u : u > 1 ? 2 * (u - 1) : u ** 3 - u;
    for (let k = 0; k < size; k++) weights[k] += (second[place * size + k] * width ** 2 * cubic) / 6;
  }
  return weights;
}

// An interaction has every product of its two bases.
function designOf(term, patient) {
  const bases = term.bases.map((basis) => basisAt(basis, patient[basis.variable]));
  return bases.reduce((a, b) => a.flatMap((first) => b.map((second) => first * second)));
}

// q' V q, from V's lower triangle.
function quadratic(triangle, q) {
  let total = 0;
  for (let i = 0, place = 0; i < q.length; i++) {
    for (let j = 0; j <= i; j++) total += (j < i ? 2 : 1) * q[i] * q[j] * triangle[place++];
  }
  return total;
}

// A baseline gains hazard in segments of time: evenly or, if a segment is stepped, at its end.
// With A_k the hazard of cause k in a segment, A that of all causes, and S the survival before
// it, the survival after it is S exp(-A), and the incidence in it is S A_k phi(A).
function proportional(baseline, causes, given) {
  const ratios = causes.map((cause, k) => boundedExp(cause.risk * model.slopes[k]));
  const come = (time, s) => {
    const [left, right] = [s ? baseline.times[s - 1] : 0, baseline.times[s]];
    return time >= right ? 1 : baseline.stepped[s] || time <= left ? 0 : (time - left) / (right - left);
  };
  return (time) => {
    let hazard = 0;
    const segments = baseline.times.map((_, s) => {
      const share = come(time, s) - (given > 0 ? come(given, s) : 0);
      const own = ratios.map((ratio, k) => ratio * baseline.hazard[k][s] * share);
      const [total, before] = [sum(own), Math.exp(-hazard)];
      hazard += total;
      return { share, own, total, before, gains: own.map((part) => before * part * phi(total)) };
    });
    const incidences = causes.map((_, k) => Math.min(sum(segments.map((s) => s.gains[k])), 1));

    // The delta method. With g the derivative by the baseline's gains dH in one cause, and
    // q = x (g . dH) - g . drift, that cause adds g^2 . variance + q' V q.
    const standardError = (slopesOf) => Math.sqrt(Math.max(0, sum(causes.map(({ design }, k) => {
      const g = slopesOf(k);
      const q = new Float64Array(design.length);
      let own = 0;
      segments.forEach(({ share }, s) => {
        const [gain, drift, weight] = [baseline.hazard[k][s], baseline.drift[k], g[s] * share];
        for (let j = 0; j < q.length; j++) q[j] += weight * (design[j] * gain - drift[s * q.length + j]);
        own += weight * g[s] * baseline.variance[k][s];
      });
      return ratios[k] ** 2 * (own + quadratic(model.causes[k].covariance, q));
    }))));
    // Any hazard shrinks the incidence of the later segments, and changes phi in its own.
    const incidenceSlopes = (k) => {
      let later = sum(segments.map((segment) => segment.gains[0]));
      return segments.map(({ own, total, before, gains }) => {
        const bend = total < 1e-5 ? -0.5 : (Math.exp(-total) - phi(total)) / total;
        later -= gains[0];
        return before * own[0] * bend - later + (k === 0 ? before * phi(total) : 0);
      });
    };
    // Of the event's probability F. They are symmetric in log(-log(1 - F)).
    const limits = () => {
      const free = Math.max(1 - incidences[0], 1e-300);
      const [centre, se] = causes.length > 1
        ? [-Math.log(free), standardError(incidenceSlopes) / free]
        : [hazard, standardError(() => segments.map(() => 1))];
      const factor = centre > 0 ? Math.exp(Math.min((Z * se) / centre, 100)) : 1;
      return [-Math.expm1(-centre / factor), -Math.expm1(-centre * factor)];
    };
    return { hazard, incidences, limits };
  };
}

// -log P(Z > x) for a normal Z: by its series near zero, and Laplace's fraction in the tails.
function normalHazard(x) {
  const logDensity = -(x * x + Math.log(2 * Math.PI)) / 2;
  if (x <= -2) return -Math.log1p(-Math.exp(-normalHazard(-x)));
  let rest = x < 2 ? 0 : x;
  for (let k = 200; k > 0; k--) rest = x < 2 ? 1 + (rest * x * x) / (2 * k + 1) : x + k / rest;
  return x < 2 ? -Math.log(0.5 - Math.exp(logDensity) * x * rest) : Math.log(rest) - logDensity;
}

// log T = location - risk + scale * W, with the family's error W.
function accelerated({ family, location, scale }, risk, given) {
  const logistic = (error) => Math.max(error, 0) + Math.log1p(Math.exp(-Math.abs(error)));
  const ofError = { weibull: boundedExp, lognormal: normalHazard, loglogistic: logistic }[family];
  const fromZero = (time) => (time > 0 ? ofError((Math.log(time) + risk - location) / scale) : 0);
  return (time) => {
    const hazard = fromZero(time) - fromZero(given);
    return { hazard, incidences: [-Math.expm1(-hazard)] };
  };
}

// The patient's baseline, or -1 if the training rows had no such stratum.
function stratumOf(patient) {
  const isTheirs = ({ key }) => model.strata.every((place, k) => patient[place] === key[k]);
  return model.aft ? 0 : model.baselines.findIndex(isTheirs);
}

function predict(patient, given) {
  const causes = model.causes.map(({ terms }) => {
    const designs = terms.map((term) => designOf(term, patient));
    const effects = designs.map((design, k) => dot(design, terms[k].coef));
    return { design: designs.flat(), effects, risk: sum(effects) };
  });
  const stratum = stratumOf(patient);
  const at = model.aft
    ? accelerated(model.aft, causes[0].risk, given)
    : proportional(model.baselines[stratum], causes, given);
  // The first time at which survival is a half or less, by bisection.
  let [early, median] = [given, model.ends[stratum]];
  if (at(median).hazard < Math.LN2 - 1e-12) median = Infinity;
  for (let step = 0; step < 60 && median < Infinity; step++) {
    const middle = (early + median) / 2;
    [early, median] = at(middle).hazard < Math.LN2 ? [middle, median] : [early, middle];
  }
  return { risk: causes[0].risk, effects: causes[0].effects, median, at };
}
