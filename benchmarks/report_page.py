"""CPU seconds that report.html takes, on made-up jobs: python -m benchmarks.report_page"""

import argparse
import json
import tempfile
import time
from pathlib import Path

from PIL import Image

from pairsieve_worker.images.fingerprint import fingerprint
from pairsieve_worker.report.page import gather, render
from tests.api.pages import made

PHOTOS = Path(__file__).resolve().parents[1] / "examples/photos/images"

if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    jpegs = [fingerprint(Image.open(path).convert("RGB"))["thumbnail"] for path in sorted(PHOTOS.iterdir())]
    for pairs in (50_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            ledger, report = made.write_job(folder, made.verdicts(pairs), jpegs * (250 // len(jpegs)))
            started = time.process_time()
            page = render(report, json.loads(json.dumps(gather(ledger, report))))
            seconds = time.process_time() - started
        print(f"{pairs:,} pairs in {pairs // 250:,} parts: {seconds:.2f} s, {len(page.encode()) / 1e6:.1f} MB")
