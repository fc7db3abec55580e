import os
import socket
import subprocess
import sys


def test_a_hub_that_never_answers_is_given_up(tmp_path):
    code = "from pairsieve_worker.models.hub import find_model; find_model('timm/ViT-B-16-SigLIP2')"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}", "HF_HOME": str(tmp_path)}
        hub |= {"HF_HUB_DOWNLOAD_TIMEOUT": "1", "HF_HUB_ETAG_TIMEOUT": "1", "HF_HUB_OFFLINE": "0", "no_proxy": "*"}
        done = subprocess.run([sys.executable, "-c", code], env=os.environ | hub, capture_output=True, timeout=120)
    assert b"Unavailable: The model 'timm/ViT-B-16-SigLIP2' is not a folder and could not be downloaded" in done.stderr
