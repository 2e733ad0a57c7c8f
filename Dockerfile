FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/agentsite \
    && /opt/agentsite/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11-slim
# The built-in model's library links to OpenMP, which the slim image lacks.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --home-dir /data --no-create-home agentsite \
    && install -d -o agentsite -g agentsite -m 700 /data
COPY --from=build /opt/agentsite /opt/agentsite
ENV PATH=/opt/agentsite/bin:$PATH AGENTSITE_DATA_DIR=/data
# By number, so that an orchestrator can tell that it is not root.
USER 10001:10001
# Modules of Python tools are imported from here.
WORKDIR /tools
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["agentsite"]
CMD ["serve", "--host", "0.0.0.0"]
