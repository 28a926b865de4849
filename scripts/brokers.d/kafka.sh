# shellcheck shell=bash disable=SC2154 # scripts/brokers sets the variables.
# Apache Kafka, from the jars that kafka-pom.xml names. Ports: clients, +1 the controller, +2 clients that log in: as
# "worker" with the password "open-sesame" by PLAIN or SCRAM-SHA-256, or with an unsigned token by OAUTHBEARER;
# +3 TLS, for clients with a certificate; +4 PLAIN over TLS; +8 for a relay on +9, which is the address that it gives to
# clients. Everyone may do anything, but for "guest" (PLAIN on +2, with the same password), who needs ACLs.

fetch_kafka() {
    install_packages maven
    cp "$recipes/kafka-pom.xml" pom.xml
    quietly mvn --quiet --batch-mode dependency:copy-dependencies -DoutputDirectory=libs
}

install_kafka() {
    install_packages default-jre-headless
    install_certs
    provide brokers/kafka fetch_kafka
}

launch_kafka() {
    local sasl=listener.name.sasl_plaintext security=org.apache.kafka.common.security
    local plain=PLAINTEXT://127.0.0.1:$port,SASL_PLAINTEXT://127.0.0.1:$((port + 2))
    local bound=SSL://127.0.0.1:$((port + 3)),SASL_SSL://127.0.0.1:$((port + 4))
    local named=SSL://localhost:$((port + 3)),SASL_SSL://localhost:$((port + 4))
    local users='required user_worker="open-sesame" user_guest="open-sesame";'
    cat "$certs/server.key" "$certs/server.pem" >keystore.pem
    cat >server.properties <<END
process.roles=broker,controller
node.id=1
listeners=$plain,CONTROLLER://127.0.0.1:$((port + 1)),$bound,RELAYED://127.0.0.1:$((port + 8))
advertised.listeners=$plain,$named,RELAYED://127.0.0.1:$((port + 9))
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,RELAYED:PLAINTEXT
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:$((port + 1))
log.dirs=$dir/data
auto.create.topics.enable=false
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
ssl.keystore.type=PEM
ssl.keystore.location=$dir/keystore.pem
ssl.truststore.type=PEM
ssl.truststore.location=$certs/ca.pem
ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,OAUTHBEARER
$sasl.plain.sasl.jaas.config=$security.plain.PlainLoginModule $users
$sasl.scram-sha-256.sasl.jaas.config=$security.scram.ScramLoginModule required;
$sasl.oauthbearer.sasl.jaas.config=$security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
listener.name.sasl_ssl.sasl.enabled.mechanisms=PLAIN
listener.name.sasl_ssl.plain.sasl.jaas.config=$security.plain.PlainLoginModule $users
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:worker
ssl.principal.mapping.rules=RULE:^.*\$/worker/
END
    local java=(java -Xmx1g -Djava.net.preferIPv4Stack=true -cp "$home/kafka/libs/*")
    if [[ ! -d data ]]; then
        "${java[@]}" kafka.tools.StorageTool format -t bWlsbHJhY2UtdGVzdC0wMQ -c server.properties \
            --add-scram 'SCRAM-SHA-256=[name=worker,password=open-sesame]' >server.log 2>&1 ||
            die "cannot format Kafka's storage; see $dir/server.log"
    fi
    spawn server "${java[@]}" kafka.Kafka server.properties
}

url_kafka() { echo "kafka://127.0.0.1:$port"; }
kafka_relayed_url() { echo "kafka://127.0.0.1:$((port + 8))"; }
