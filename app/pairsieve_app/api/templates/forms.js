// XMLHttpRequest, because fetch does not tell how far an upload has come.
function send(method, url, body, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.upload.onprogress = onProgress;
    request.onerror = () => reject("The service did not answer, or broke the upload off.");
    request.onload = () => {
      const isProblem = request.getResponseHeader("Content-Type") === "application/problem+json";
      if (request.status < 300) resolve(request.responseText);
      else if (request.status === 401) reject("You are signed out. Load the page again to sign in.");
      else reject(isProblem ? JSON.parse(request.responseText).detail : `The service answered ${request.status}.`);
    };
    request.open(method, url);
    request.send(body);
  });
}

// The button is not disabled meanwhile, since that would take the keyboard's focus away.
async function attempt(button, notice, action) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  notice.hidden = true;
  await action().catch((reason) => Object.assign(notice, { textContent: reason, hidden: false }));
  button.ariaDisabled = null;
}

function onSubmit(form, waiting, use) {
  const [button, bar, status, notice] = ["button", "progress", "[role=status]", ".notice"].map((part) => form.querySelector(part));
  const onProgress = ({ loaded, total }) => {
    Object.assign(bar, { max: total, value: loaded, hidden: loaded === total });
    status.textContent = loaded === total ? waiting : `${Math.floor((100 * loaded) / total)}%`;
  };
  const tidy = () => {
    bar.hidden = true;
    status.textContent = "";
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    form.querySelector("#verdict")?.replaceChildren();
    attempt(button, notice, () => send("POST", form.action, new FormData(form), onProgress).then(use).finally(tidy));
  };
}

const { upload, score } = document.forms;
if (upload) {
  upload.recipe.onchange = () => (upload.querySelector(".about").textContent = upload.recipe.selectedOptions[0].title);
  onSubmit(upload, "Checking the file…", (job) => location.assign(`/jobs/${JSON.parse(job).id}`));
  onSubmit(score, "Scoring. The first pair waits for the model.", (fragment) => {
    score.querySelector("#verdict").innerHTML = fragment;
    const image = score.querySelector("#verdict img");
    image.onerror = () => image.remove();
    image.src = URL.createObjectURL(score.image.files[0]);
  });
}

for (const button of document.querySelectorAll("button[data-url]")) {
  const { method, url, confirm: question } = button.dataset;
  const act = async () => {
    const { relied_on_by: others } = JSON.parse(await send(method, url));
    if (others?.length) alert(`These jobs dropped pairs as copies of this job's. Revise them to get those back:\n${others.join("\n")}`);
    if (method === "DELETE") location.assign("/");
    else location.reload();
  };
  button.onclick = () => (!question || confirm(question)) && attempt(button, document.querySelector("#refusal"), act);
}
