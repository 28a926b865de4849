# shellcheck shell=bash disable=SC2154 # scripts/brokers sets the variables.
# Apache Kafka, from the jars that kafka-pom.xml names. Ports: clients, +1 the controller.

fetch_kafka() {
    install_packages maven
    cp "$recipes/kafka-pom.xml" pom.xml
    quietly mvn --quiet --batch-mode dependency:copy-dependencies -DoutputDirectory=libs
}

install_kafka() {
    install_packages default-jre-headless
    provide brokers/kafka fetch_kafka
}

launch_kafka() {
    cat >server.properties <<END
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$((port + 1))
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:$((port + 1))
log.dirs=$dir/data
auto.create.topics.enable=false
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
END
    local java=(java -Xmx1g -Djava.net.preferIPv4Stack=true -cp "$home/kafka/libs/*")
    if [[ ! -d data ]]; then
        "${java[@]}" kafka.tools.StorageTool format -t bWlsbHJhY2UtdGVzdC0wMQ -c server.properties >server.log 2>&1 ||
            die "cannot format Kafka's storage; see $dir/server.log"
    fi
    spawn server "${java[@]}" kafka.Kafka server.properties
}

url_kafka() { echo "kafka://127.0.0.1:$port"; }
