"""How long /v1/score takes: against the bare model call, with many callers, and during a bulk job."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import orjson

from benchmarks.mosaics import mosaic
from benchmarks.workload import has_gpu, model_folder, open_recipe, pairs_folder, parser, warm_service


def milliseconds(call, pairs):
    times = []
    for pair in pairs:
        started = time.perf_counter()
        call(pair)
        times.append(1000 * (time.perf_counter() - started))
    return np.array(times)


def bare_call(options, pairs):
    """Both towers, one after the other, on an image that is decoded and resized already."""
    import torch

    from pairsieve_worker.models.clip import Clip
    from pairsieve_worker.models.device import Device

    clip = Clip(str(model_folder(options)), None, Device())
    view = torch.randint(256, (1, 3, clip.side, clip.side), dtype=torch.uint8)
    return milliseconds(lambda pair: clip.embed_images(view) @ clip.embed_captions([pair[1]]).T, pairs)[5:]


def measure(server, options, pairs):
    recipe = open_recipe(options)

    def score(pair):
        fields = {"caption": pair[1], "recipe": orjson.dumps(recipe).decode()}
        server.http.post("/v1/score", data=fields, files={"image": pair[0]}).raise_for_status()

    times = {"idle": milliseconds(score, pairs)[5:]}
    with ThreadPoolExecutor(16) as callers:
        together = milliseconds(lambda _: list(callers.map(score, pairs)), [0])[0]
    job = server.client.submit(pairs_folder(options, 50_000 if has_gpu() else 500), recipe, upload=False)
    while not server.client.job(job).progress.done:
        time.sleep(0.05)
    during = []
    while server.client.job(job).progress.step == "measure" and len(during) < len(pairs):
        during += list(milliseconds(score, [pairs[len(during)]]))
        time.sleep(0.02)
    server.client.delete(job)
    alone, at_once = 1000 / times["idle"].mean(), 1000 * len(pairs) / together
    print(f"calls per second: {alone:.1f} from one caller, {at_once:.1f} from 16")
    return times | {"during a bulk job": np.array(during)}


def main():
    options = parser(__doc__).parse_args()
    pairs = [mosaic(options.photos, f"score-{number}") for number in range(200 if has_gpu() else 60)]
    with warm_service(options) as server:
        times = measure(server, options, pairs)
    times["bare model call"] = bare_call(options, pairs)
    for name, ms in times.items():
        print(f"{name:18} median {np.median(ms):6.1f} ms, p95 {np.percentile(ms, 95):6.1f} ms, {len(ms)} calls")
    idle = np.median(times["idle"])
    print(f"idle is {idle - np.median(times['bare model call']):.1f} ms over the bare call")
    print(f"p95 during a bulk job is {np.percentile(times['during a bulk job'], 95) / idle:.1f}x the idle median")


if __name__ == "__main__":
    main()
