// How a sample looks: as a card in the list, and in full in the dialog.

const STRINGS = JSON.parse(document.getElementById("page-strings").textContent);
const PREVIEW_CHARACTERS = 60;

function t(key, values = {}) {
  const [, section, name] = key.match(/(\w+)\.(.*)/s);
  if (!Object.hasOwn(STRINGS[section], name)) return name;
  return STRINGS[section][name].replace(/\{(\w+)\}/g, (_, blank) => values[blank].toLocaleString("en"));
}

function button(text, onClick, className = "") {
  return Object.assign(element("button", className, text), { type: "button", onclick: onClick });
}

const chip = (text, className = "") => element("span", `chip ${className}`, text);
const orNothing = (text) => text || element("span", "nothing", t("samples.nothing"));
const tagChips = (answer) => answer.tags.map((tag) => chip(t(tag), tag.startsWith("flag") ? "worse" : ""));

function mark(right) {
  const made = element("span", right ? "mark right" : "mark wrong", right ? "✓" : "✗");
  return Object.assign(made, { role: "img", ariaLabel: t(right ? "samples.right" : "samples.wrong") });
}

// The counts are of code points, so a character outside the basic plane is never split.
// In a list, where the label stands just above, what is missing shows only if nothing took its place.
function diffed(label, { prediction, diff }, brief = false) {
  const [wanted, given, parts] = [[...label], [...prediction], []];
  const visible = (characters) => characters.join("").replaceAll("\n", brief ? "↵" : "↵\n");
  let [read, written] = [0, 0];
  for (let place = 0; place < diff.length; place += 3) {
    const [kept, missing, added] = diff.slice(place, place + 3);
    parts.push(given.slice(written, (written += kept)).join(""));
    const lost = wanted.slice((read += kept), (read += missing));
    if (missing && !(brief && added)) parts.push(element("del", "", visible(lost)));
    if (added) parts.push(element("ins", "", visible(given.slice(written, (written += added)))));
    if (brief && written > PREVIEW_CHARACTERS) return parts;
  }
  return [...parts, given.slice(written).join("")];
}

function pictures(sample) {
  return (sample.picture ?? "").split("|").map((src) =>
    src ? Object.assign(new Image(), { src, alt: sample.image }) : element("span", "nothing", t("samples.no_picture")),
  );
}

function scoreLine(sample, answer) {
  const scores = sample.metrics.map((name, place) => [name, answer.scores[place]]);
  const known = scores.filter(([, value]) => value !== "—");
  const texts = known.map(([name, value]) => `${t(`metric.${name}`)} ${value.replace(".00", "")}`);
  if (answer.latency) texts.push(t("samples.seconds", { value: answer.latency }));
  return element("p", "note", ...texts.map((text) => element("span", "", text)));
}

const isDoubted = (field) => field.verdict !== "right";

function fieldChange(field) {
  return [element("del", "", field.value), ...(field.found ? [" ", element("ins", "", field.found)] : [])];
}

function fieldList(fields) {
  const wrong = fields.filter(isDoubted);
  const rows = wrong.flatMap((field) => [
    element("dt", "", field.name),
    element("dd", "", ...fieldChange(field), " ", chip(t(field.error ? `kind.${field.error}` : `fields.${field.verdict}`))),
  ]);
  const right = t("samples.fields_right", { count: `${fields.length - wrong.length} / ${fields.length}` });
  return [element("p", "note", right), ...(rows.length ? [element("dl", "", ...rows)] : [])];
}

const testsPassed = ({ tests, failed }) => t("samples.tests_passed", { count: `${tests - failed.length} / ${tests}` });

function failedTests(answer) {
  const items = answer.failed.map((test) => {
    const name = t("samples.test_on_page", { id: test.id, page: test.page });
    return element("li", "", chip(test.type, "worse"), " ", element("span", "note", name), element("p", "", test.why));
  });
  return [element("p", "note", testsPassed(answer)), element("ul", "failed-tests", ...items)];
}

function block(className, ...children) {
  return Object.assign(element("div", `text ${className}`, ...children), { dir: "auto" });
}

const titled = (key, content) => element("div", "", element("h4", "", t(key)), content);
const rawAnswer = (answer) => block("source", orNothing(answer.raw ?? answer.prediction));
const labelText = (sample) => orNothing(sample.accepted?.join(" | ") ?? sample.label);
const question = (sample) => (sample.question ? [block("question", sample.question)] : []);
const predictionDiff = (sample, answer) => block("", ...diffed(sample.label, answer));

// For each of views.py's displays: an answer in the list, and the ways to show the label and an answer in full.
const DISPLAYS = {
  line: {
    labelled: true,
    brief: (sample, answer) => (answer.prediction ? diffed(sample.label, answer, true) : [orNothing("")]),
    modes: {
      diff: {
        label: (sample) => [block("", labelText(sample))],
        answer: (sample, answer) => [
          titled("samples.prediction", predictionDiff(sample, answer)),
          titled("samples.raw", rawAnswer(answer)),
        ],
      },
    },
  },
  fields: {
    brief: (sample, answer) =>
      (answer.fields ?? []).filter(isDoubted).map((field) => element("div", "", ...fieldChange(field))),
    modes: {
      diff: {
        label: (sample) => [block("", orNothing(sample.label))],
        answer: (sample, answer) => [titled("samples.prediction", predictionDiff(sample, answer))],
      },
      raw: {
        label: (sample) => [block("source", orNothing(sample.label))],
        answer: (sample, answer) => [titled("samples.raw", rawAnswer(answer))],
      },
    },
  },
  tests: {
    brief: (sample, answer) => [testsPassed(answer), " ", ...tagChips(answer)],
    modes: {
      failed_tests: { answer: (sample, answer) => failedTests(answer) },
      source: { answer: (sample, answer) => [block("source", orNothing(answer.prediction))] },
      raw: { answer: (sample, answer) => [rawAnswer(answer)] },
    },
  },
  rendered: {
    brief: (sample, answer) => [(answer.merit * 100).toFixed(1), ...tagChips(answer)],
    modes: {
      rendered: {
        label: (sample) => [renderPage(sample.label, sample)],
        answer: (sample, answer) => [renderPage(answer.prediction, sample)],
      },
      source: {
        label: (sample) => [block("source", orNothing(sample.label))],
        answer: (sample, answer) => [block("source", orNothing(answer.prediction))],
      },
      diff: {
        label: (sample) => [block("", orNothing(sample.label))],
        answer: (sample, answer) => [predictionDiff(sample, answer)],
      },
      raw: {
        label: (sample) => [block("source", orNothing(sample.label))],
        answer: (sample, answer) => [rawAnswer(answer)],
      },
    },
  },
};

function sampleCard(sample, display, onOpen) {
  const label = [element("dt", "", t("samples.label")), element("dd", "", element("b", "", labelText(sample)))];
  const answers = sample.answers.flatMap((answer) => [
    element("dt", "", mark(answer.right), answer.model),
    element("dd", "", ...display.brief(sample, answer)),
  ]);
  return element(
    "li",
    "card",
    button(sample.image, onOpen, "open"),
    element("div", "picture", pictures(sample)[0]),
    ...question(sample),
    element("dl", "", ...(display.labelled ? label : []), ...answers),
  );
}

function answerPanel(sample, answer, mode) {
  const heading = element("h3", "", mark(answer.right), answer.model, ...tagChips(answer).flatMap((one) => [" ", one]));
  const panel = element("section", "answer card", element("div", "", heading, scoreLine(sample, answer)));
  if (answer.fields?.length) panel.append(...fieldList(answer.fields));
  panel.append(...mode.answer(sample, answer));
  if (answer.cut) panel.append(element("p", "note", t("samples.cut", { shown: answer.cut[0], length: answer.cut[1] })));
  if (answer.steps) panel.append(titled("samples.steps", element("code", "", answer.steps.join(" → "))));
  if (answer.error) panel.append(titled("samples.error", block("source", answer.error)));
  return panel;
}

const toFront = (models, model) => [model, ...models.filter((other) => other !== model)];

// `chosen` outlives the sample, so that a reader can page through many with one mode and order of models.
function sampleDetail(sample, display, chosen) {
  const zoom = button(element("span", "", ...pictures(sample)), () => (zoom.ariaPressed = String(zoom.ariaPressed !== "true")));
  Object.assign(zoom, { ariaPressed: "false", title: t("samples.zoom"), disabled: !sample.picture });
  const attributes = sample.attributes.filter(([, value]) => value).map((pair) => chip(pair.join(": ")));
  const panels = element("div", "answers");
  const names = Object.keys(display.modes);
  const switches = names.map((name) => button(t(`samples.${name}`), () => show(name)));
  const pickers = sample.answers.map((answer, model) => {
    const picker = button(answer.model, () => {
      chosen.models = toFront(chosen.models, model);
      show(chosen.mode);
      panels.scrollLeft = 0;
    });
    picker.prepend(mark(answer.right));
    return Object.assign(picker, { title: t("samples.to_front") });
  });

  function show(name) {
    const mode = display.modes[(chosen.mode = name)];
    switches.forEach((one, place) => (one.ariaPressed = String(names[place] === name)));
    const label = mode.label && [element("h3", "", t("samples.label")), ...mode.label(sample)];
    panels.replaceChildren(
      ...(label ? [element("section", "answer card reference", ...label)] : []),
      ...chosen.models.map((model) => answerPanel(sample, sample.answers[model], mode)),
    );
  }

  show(chosen.mode ?? names[0]);
  // Long answers, which have modes, stand side by side, and few of them fit the screen.
  const controls = [element("div", "modes", ...switches)];
  if (pickers.length > 2) controls.push(element("div", "modes pickers", ...pickers));
  return [
    element("div", "original", zoom, ...question(sample), element("div", "chips", ...attributes)),
    element("div", "", ...(names.length > 1 ? controls : []), panels),
  ];
}
