"""`pairsieve worker` and the embedded stack run this, with the settings in the environment."""

import gc
import logging
import os
import sys

if __name__ == "__main__":
    # Libraries' progress bars would tear through ours, and their threads compete with those that we size.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    gc.set_threshold(100_000)  # importing torch and transformers is otherwise half a second of collecting
    from pairsieve_worker.processes.forking import FORKER

    FORKER.start()
    # Arrow's allocator would keep what a thread has freed until that thread allocates again. It reads this on import.
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "0")
    from pairsieve.guards.logs import configure_logging
    from pairsieve.settings import Settings
    from pairsieve_worker.runtime.worker import SWITCH_SECONDS, Worker

    sys.setswitchinterval(SWITCH_SECONDS)
    settings = Settings.load()
    configure_logging(settings.log_level)
    if not settings.redis_url:
        sys.exit("A worker needs PAIRSIEVE_REDIS_URL.")
    code = Worker(settings, settings.redis_url.get_secret_value()).run(until_stdin_closes="--with-parent" in sys.argv)
    logging.shutdown()
    FORKER.stop()
    os._exit(code)  # threads may be deep inside a model; their tasks have been handed back
