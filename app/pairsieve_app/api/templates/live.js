// The element with data-live is kept fresh by fetching this page again. The value is the wait in milliseconds.
const live = document.querySelector("[data-live]");
const stateOf = (page) => page.querySelector("[data-state]")?.dataset.state;
let shown = live?.innerHTML;

async function refresh() {
  const response = await fetch(location.href, { headers: { Accept: "text/html" } });
  if (response.status >= 500) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById(live.id);
  if (!fresh || stateOf(page) !== stateOf(document)) return location.reload();
  live.dataset.live = fresh.dataset.live;
  if (fresh.innerHTML === shown) return;
  shown = fresh.innerHTML;
  const focused = live.contains(document.activeElement) && document.activeElement;
  live.replaceChildren(...fresh.childNodes);
  const isSame = (link) => link.href === focused.href && link.text === focused.text;
  if (focused) [...live.querySelectorAll("a")].find(isSame)?.focus({ preventScroll: true });
}

async function keepFresh() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, live.dataset.live));
    if (document.hidden) continue;
    live.classList.toggle("stale", await refresh().then(() => false, () => true));
  }
}

if (live) keepFresh();
