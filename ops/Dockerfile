FROM python:3.11-slim
COPY . /source
RUN pip install --no-cache-dir /source && rm -r /source \
    && useradd --create-home fraudgate && install --directory --owner fraudgate /work
USER fraudgate
WORKDIR /work
ENTRYPOINT ["fraudgate"]
