FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/tagrec UV_NO_CACHE=1
WORKDIR /src
# Dependencies come first, so that a change to the code reuses their layer.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-default-groups --no-install-project
COPY README.md ./
COPY tagrec tagrec
RUN uv sync --frozen --no-default-groups --no-editable
# The sentence encoder comes with the image, so that no container needs the internet.
RUN HF_HOME=/opt/tagrec/models /opt/tagrec/bin/python -c \
    "from tagrec.encoder import load_encoder; from tagrec.settings import Settings; load_encoder(Settings().encoder)" \
    && chmod -R a+rX /opt/tagrec/models

FROM python:3.11-slim
RUN useradd --create-home --uid 10001 tagrec
COPY --from=build /opt/tagrec /opt/tagrec
ENV PATH=/opt/tagrec/bin:$PATH NUMBA_CACHE_DIR=/home/tagrec/.cache/numba PYTHONUNBUFFERED=1 \
    HF_HUB_CACHE=/opt/tagrec/models/hub
USER 10001
WORKDIR /home/tagrec
EXPOSE 8700
CMD ["tagrec", "--help"]
