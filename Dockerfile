# Two images: `--target api` has no torch, and `--target worker` has all that runs the models.
FROM python:3.11-slim AS python
ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1

FROM python AS wheel
COPY . /src
RUN pip wheel --no-deps --wheel-dir /dist /src

# Dependencies come from pyproject.toml alone, so that a change to the code does not download torch again.
FROM python AS base
RUN groupadd --gid 10001 pairsieve && useradd --uid 10001 --gid 10001 --create-home pairsieve \
    && install -d -o pairsieve -g pairsieve /data /models
COPY pyproject.toml /src/
RUN touch /src/README.md && pip install "/src[s3,hf]" && pip uninstall --yes pairsieve
ENV PAIRSIEVE_DATA_DIR=/data

FROM base AS worker
# On a GPU, Triton compiles the launchers of its kernels when they first run.
RUN apt-get update && apt-get install -y --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*
RUN pip install "/src[worker]" && pip uninstall --yes pairsieve
COPY --from=wheel /dist /dist
RUN pip install --no-deps /dist/*.whl
COPY --chmod=755 deploy/worker_alive.py /usr/local/bin/
# One volume keeps weights and compiled kernels. Left alone, Inductor puts its own and Triton's into /tmp.
ENV HOME=/models TORCHINDUCTOR_CACHE_DIR=/models/.cache/inductor TRITON_CACHE_DIR=/models/.cache/triton
# GKE mounts the driver's libraries and nvidia-smi here, and does not tell the loader.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 PATH=$PATH:/usr/local/nvidia/bin
USER 10001:10001
CMD ["pairsieve", "worker"]

FROM base AS api
COPY --from=wheel /dist /dist
RUN pip install --no-deps /dist/*.whl
USER 10001:10001
EXPOSE 8000
CMD ["pairsieve", "serve", "--host", "0.0.0.0"]
