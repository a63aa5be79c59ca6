# A Kafka Connect worker with Confluent's S3 sink and our header extractor, for docker-compose.yml.
FROM apache/kafka:4.4.0 AS kafka

FROM eclipse-temurin:17-jdk AS plugin
ARG SINK=12.1.9
# The sink comes under the Confluent Community License.
ADD https://hub-downloads.confluent.io/api/plugins/confluentinc/kafka-connect-s3/versions/${SINK}/confluentinc-kafka-connect-s3-${SINK}.zip /build/sink.zip
COPY --from=kafka /opt/kafka/libs /build/kafka
COPY HeaderTimestampExtractor.java s3-sink.json /build/
WORKDIR /build
RUN jar xf sink.zip && mv confluentinc-kafka-connect-s3-*/lib s3 \
    && javac -cp 'kafka/*:s3/*' -d classes HeaderTimestampExtractor.java \
    && jar cf s3/header-extractor.jar -C classes . \
    && sed 's|"s3.bucket.name"|"store.url": "http://store:8333", &|' s3-sink.json > connector.json

FROM kafka
COPY --from=plugin /build/s3 /opt/connect/plugins/s3
COPY --from=plugin /build/connector.json /opt/connect/
COPY worker.properties /opt/connect/
CMD ["/opt/kafka/bin/connect-standalone.sh", "/opt/connect/worker.properties", "/opt/connect/connector.json"]
