const servedJob = location.protocol.startsWith("http") && location.pathname.match(/^\/v1\/jobs\/(\w+)\/files\//)?.[1];
if (servedJob) {
  Object.assign(document.querySelector("#browse"), { href: `/jobs/${servedJob}`, hidden: false });
  document.querySelector("#server-note")?.remove();
}

const thresholds = [...document.querySelectorAll(".threshold")].map((panel) => {
  const slider = panel.querySelector("input");
  const cards = [...panel.querySelectorAll(".card")];
  return { panel, slider, cards, ...JSON.parse(panel.dataset.scale) };
});
const isMoved = ({ slider }) => slider.value !== slider.defaultValue;

// It carries every threshold that was moved, so any panel's command makes the whole revision.
function command(own) {
  const revise = JSON.parse(document.querySelector("#thresholds").dataset.revise);
  const address = location.origin.includes("[") ? `'${location.origin}'` : location.origin;
  const server = revise.is_served ? [`--server ${servedJob ? address : "URL"}`] : [];
  const chosen = thresholds.filter((threshold) => threshold === own || isMoved(threshold));
  const sets = chosen.map(({ option, stops, slider }) => `--set ${option}=${stops[slider.value]}`);
  return [revise.command, ...server, ...sets].join(" ");
}

function show(threshold) {
  const { panel, slider, cards, stops, passing, sign } = threshold;
  const part = (selector) => panel.querySelector(selector);
  const limit = stops[slider.value];
  const change = passing[slider.value] - passing[slider.defaultValue];
  const isUnder = ({ dataset }) => (sign > 0 ? Number(dataset.score) < limit : Number(dataset.score) <= limit);

  panel.style.setProperty("--at", `${(100 * slider.value) / slider.max}%`);
  part("output").value = slider.ariaValueText = Number(limit.toPrecision(4));
  part(".passing").textContent = passing[slider.value].toLocaleString("en");
  part(".change").textContent = change ? (change > 0 ? "+" : "−") + Math.abs(change).toLocaleString("en") : "";
  part(".change").className = `change ${change > 0 ? "kept" : "dropped"}`;
  part(".reset").hidden = !isMoved(threshold);
  part(".under .nearest").replaceChildren(...cards.filter(isUnder));
  part(".over .nearest").replaceChildren(...cards.filter((card) => !isUnder(card)));
  for (const each of thresholds) {
    each.panel.querySelector(".command code").textContent = command(each);
    each.panel.querySelector(".copy").textContent = "Copy";
  }
}

// Browsers offer no clipboard over plain HTTP. There the command is left selected.
async function copy(code, button) {
  getSelection().selectAllChildren(code);
  button.textContent = "Selected";
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(code.textContent);
  button.textContent = "Copied";
}

for (const threshold of thresholds) {
  const { panel, slider } = threshold;
  slider.oninput = () => show(threshold);
  panel.querySelector(".copy").onclick = ({ target }) => copy(panel.querySelector(".command code"), target);
  panel.querySelector(".reset").onclick = () => {
    slider.value = slider.defaultValue;
    slider.focus();
    show(threshold);
  };
  show(threshold);
}
