// The sample browser: filters, pages and the dialog. Its data comes from browser/samples.py.

const PAGE_SIZE = 12;
const dialog = document.getElementById("sample-dialog");
const named = (parent, name) => parent.querySelector(`[name="${name}"]`);
const folded = (text) => text.normalize("NFC").toLowerCase();

async function inflate(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

class Samples {
  constructor(data) {
    this.data = data;
    this.pattern = new RegExp(data.formula, "gu");
    this.places = data.chunks.flatMap(([count], chunk) => Array.from({ length: count }, (_, at) => [chunk, at]));
    this.inflated = [];
  }

  async texts(number) {
    const [chunk, at] = this.places[number];
    return (await (this.inflated[chunk] ??= inflate(this.data.chunks[chunk][1])))[at];
  }

  async get(number) {
    const { data, pattern } = this;
    const texts = await this.texts(number);
    const answers = texts.answers.map((answer, model) => ({
      ...answer,
      model: data.models[model],
      right: data.right[number][model] === "1",
      merit: data.merits[number][model],
      tags: data.tagged[number][model].map((tag) => data.tags[tag]),
    }));
    return { ...texts, answers, pattern, metrics: data.metrics, picture: data.pictures[number] };
  }

  // Each filter is "" or a place in its list. Tags and order go by the model that is wrong, if one is chosen.
  async find({ search, slice, tag, right, wrong, order, pictured }) {
    const { data } = this;
    const concerned = (byModel) => (wrong ? [byModel[wrong]] : byModel);
    let found = (slice ? data.slices[slice][2] : [...data.right.keys()]).filter(
      (number) =>
        (!right || data.right[number][right] === "1") &&
        (!wrong || data.right[number][wrong] === "0") &&
        (!tag || concerned(data.tagged[number]).some((tags) => tags.includes(Number(tag)))) &&
        (!pictured || number < data.pictures.length),
    );
    const wanted = folded(search.trim());
    if (wanted) {
      const all = await Promise.all(found.map((number) => this.texts(number)));
      found = found.filter((_, place) => {
        const { image, label, question = "", answers } = all[place];
        const texts = [image, label, question, ...answers.flatMap((answer) => [answer.prediction, answer.raw ?? ""])];
        return texts.some((text) => folded(text).includes(wanted));
      });
    }
    const merit = (number) => concerned(data.merits[number]).reduce((sum, value) => sum + value);
    const key = { worst: merit, best: (number) => -merit(number), random: Math.random }[order];
    const keyed = found.map((number) => [key(number), number]);
    return keyed.sort((a, b) => a[0] - b[0] || a[1] - b[1]).map(([, number]) => number);
  }
}

function addOptions(select, options) {
  for (const [label, members] of Map.groupBy(options, (option) => option.group)) {
    const group = Object.assign(element("optgroup"), { label });
    group.append(...members.map((option) => new Option(option.text, option.value)));
    select.append(group);
  }
}

function startBrowser(benchmark) {
  const data = JSON.parse(document.getElementById(`${benchmark.id}/data`).textContent);
  data.pictures = document.getElementById(`${benchmark.id}/pictures`).textContent.split(" ").slice(0, -1);
  const [samples, display, chosen] = [new Samples(data), DISPLAYS[data.display], {}];
  const [form, pager, list] = [".filters", ".pager", ".sample-list"].map((part) => benchmark.querySelector(part));
  let [found, first, turn] = [[], 0, 0];

  addOptions(
    named(form, "slice"),
    data.slices.map(([attribute, name, members], value) => ({
      group: t(`attribute.${attribute}`),
      text: `${name} (${members.length})`,
      value,
    })),
  );
  addOptions(
    named(form, "tag"),
    data.tags.map((tag, value) => ({ group: t(`samples.${tag.split(".")[0]}`), text: t(tag), value })),
  );

  async function open(place) {
    if (!(place in found)) return;
    const sample = await samples.get(found[place]);
    const steps = { ArrowLeft: -1, ArrowRight: 1 };
    dialog.className = data.display;
    dialog.querySelector("h2").textContent = sample.image;
    if (dialog.querySelector(".body").contains(document.activeElement)) named(dialog, "close").focus();
    dialog.querySelector(".body").replaceChildren(...sampleDetail(sample, display, chosen));
    // Elsewhere than on a button, the arrow keys scroll a wide table.
    dialog.onkeydown = ({ key, target }) => {
      if (key in steps && target.matches("button, dialog")) open(place + steps[key]);
    };
    dialog.querySelector(".place").textContent = t("samples.place", { place: place + 1, count: found.length });
    named(dialog, "previous").onclick = () => open(place - 1);
    named(dialog, "next").onclick = () => open(place + 1);
    if (!dialog.open) dialog.showModal();
    dialog.scrollTop = 0;
  }

  // A slow search must not overwrite the result of a later one.
  async function show(finding, from) {
    const mine = ++turn;
    list.ariaBusy = "true";
    const numbers = await finding;
    const page = await Promise.all(numbers.slice(from, from + PAGE_SIZE).map((number) => samples.get(number)));
    if (mine !== turn) return;
    [found, first] = [numbers, from];
    list.replaceChildren(...page.map((sample, at) => sampleCard(sample, display, () => open(from + at))));
    const range = { first: from + 1, last: from + page.length, count: found.length };
    pager.querySelector("output").value = found.length ? t("samples.showing", range) : t("samples.none");
    named(pager, "previous").disabled = from === 0;
    named(pager, "next").disabled = range.last >= found.length;
    list.ariaBusy = "false";
  }

  function filter() {
    const filters = Object.fromEntries(new FormData(form));
    chosen.models = [filters.wrong, filters.right].filter(Boolean).map(Number).reduce(toFront, [...data.models.keys()]);
    show(samples.find(filters), 0);
  }

  // The pager stays in view, so it may be used from the foot of the list.
  async function turnTo(from) {
    await show(found, from);
    if (form.getBoundingClientRect().bottom < 0) form.scrollIntoView();
  }

  form.oninput = filter;
  form.onsubmit = (event) => event.preventDefault();
  named(pager, "previous").onclick = () => turnTo(first - PAGE_SIZE);
  named(pager, "next").onclick = () => turnTo(first + PAGE_SIZE);
  filter();
}

// A benchmark's data may be tens of megabytes, so it is read only when its tab is first shown.
const started = new Set();

function startShown() {
  const shown = benchmarks.find((benchmark) => !benchmark.hidden);
  if (!started.has(shown)) startBrowser(shown);
  started.add(shown);
}

named(dialog, "close").onclick = () => dialog.close();
addEventListener("hashchange", startShown);
startShown();
